// Calling the server with the operator's key.

import { randomKey } from "../common.js";

const KEY = "ogive-key";
const TRIES = 3;

/** The Idempotency-Key of each request to make something that has had no reply yet. */
const unanswered = new Map();

export const hasKey = () => Boolean(sessionStorage.getItem(KEY));
export const forgetKey = () => sessionStorage.removeItem(KEY);
export const keepKey = (key) => sessionStorage.setItem(KEY, key.trim().replace(/[^!-~]/g, "?"));

/** A path with a query. Blank values are left out, and a list gives one pair for each member. */
export function address(path, values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((v) => [name, v]));
  return `${path}?${new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""))}`;
}

export const ofDesign = (design, part) => `designs/${encodeURIComponent(design.name)}/${part}`;

function failure(message, isPassing) {
  return Object.assign(new Error(message), { isPassing });
}

/** `body` is a Blob to send as it is, or else anything that JSON can hold. */
export async function call(method, path, body, more = {}) {
  const isFile = body instanceof Blob;
  const key = sessionStorage.getItem(KEY);
  const headers = {
    Authorization: `Bearer ${key}`,
    "Content-Type": isFile ? "application/octet-stream" : "application/json",
    ...more,
  };
  const sent = { method, headers, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(`v1/${path}`, sent).catch(() => {
    throw failure("The server cannot be reached.", true);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  if (response.status === 401 && key === sessionStorage.getItem(KEY)) forgetKey();
  if (response.status === 401) throw failure("That is not the operator's key, or it was revoked.");
  throw failure(detail ?? `The server replied with error ${response.status}.`, response.status >= 500);
}

export async function ask(method, path, body, headers) {
  const response = await call(method, path, body, headers);
  if (response.status === 204) return null;
  return response.json().catch(() => {
    throw failure("The server's reply was cut off.", true);
  });
}

/** However often it is tried, by this function or by the operator, it makes things only once. */
export async function create(path, body = {}) {
  const request = JSON.stringify([path, body]);
  if (!unanswered.has(request)) unanswered.set(request, randomKey());
  for (let tries = 1; ; tries++) {
    try {
      const made = await ask("POST", path, body, { "Idempotency-Key": unanswered.get(request) });
      unanswered.delete(request);
      return made;
    } catch (error) {
      if (!error.isPassing || tries === TRIES) throw error;
      await new Promise((resume) => setTimeout(resume, 500 * tries));
    }
  }
}
