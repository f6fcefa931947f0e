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

function useLink({ id, token, url }) {
  ui.preauthorizeApiKey("taker", token);
  const family = url.includes("/join#") ? "/v1/open-links/{id}" : "/v1/sessions/{id}";
  const paths = ui.specSelectors.specJson().get("paths").filter((_, path) => id && path.startsWith(family));
  for (const [path, operations] of paths) {
    for (const method of operations.keys()) ui.specActions.changeParam([path, method], "id", "path", id);
  }
}

function useItem(item) {
  const pathMethod = ["/v1/sessions/{id}/answers", "post"];
  const [example] = ui.specSelectors.specJson().getIn(["components", "schemas", "NewAnswer", "examples"]).toJS();
  ui.oas3Actions.setRequestBodyValue({ pathMethod, value: JSON.stringify({ ...example, item }, null, 2) });
  ui.oas3Actions.setRetainRequestBodyValueFlag({ pathMethod, value: true });
}

/** No example can know an id, a token or the pending item, so those of each reply are filled in. */
function carryOver(response) {
  const made = [response.body].flat()[0];
  if (made?.token) useLink(made);
  if (made?.item) useItem(made.item);
  return response;
}

/** Examples need a session, so what begins one is listed first, and what deletes is last. */
function place(operation) {
  if (operation.get("method") === "delete") return 1;
  return ["/v1/sessions", "/v1/taker/start"].includes(operation.get("path")) ? -1 : 0;
}

const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  validatorUrl: null,
  deepLinking: true,
  operationsSorter: (one, other) => place(one) - place(other),
  responseInterceptor: carryOver,
  plugins: [() => ({ statePlugins: { auth: { wrapActions: { authorize: reloadWithKey } } } })],
});
