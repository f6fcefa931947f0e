// What both pages need. Text only ever enters a page as a text node, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Addresses are relative, so that the pages work under any prefix. */
export function request(secret, path, body, patience) {
  return fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: patience && AbortSignal.timeout?.(patience),
  });
}

/** Unlike `crypto.randomUUID`, this works on a page that came over plain HTTP. */
export const randomKey = () => crypto.getRandomValues(new Uint32Array(5)).join("-");
