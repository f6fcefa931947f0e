// Swagger's page. The examples name real items only for someone who has a key, so the document is
// fetched again once one is given.

async function load(key) {
  const response = await fetch("openapi.json", { headers: { Authorization: `Bearer ${key}` } });
  if (response.ok) ui.specActions.updateSpec(await response.text());
}

const reloadWithKey = (authorize) => (given) => {
  if (given.operator) load(given.operator.value);
  return authorize(given);
};

const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  validatorUrl: null,
  deepLinking: true,
  plugins: [() => ({ statePlugins: { auth: { wrapActions: { authorize: reloadWithKey } } } })],
});
