// Talking to the server. Every request is repeated until it gets through: a repeat changes nothing.

import { request } from "../common.js";
import { notify } from "./notices.js";
import { phrase } from "./wording.js";

// Mail programs and people add punctuation to the end of a link.
export const token = location.hash.match(/[0-9a-f]+/)?.[0] ?? "";

/** Whether the same request may succeed later. */
export const isTemporary = (status) => status >= 500 || [408, 429].includes(status);

/** `read` takes a response, and resolves to nothing if it is not the server's own. */
async function persist(path, body, patience, read) {
  for (let pause = 250; ; pause = Math.min(2 * pause, 4000)) {
    const response = await request(token, path, body, patience).catch(() => null);
    const isFinal = response && !isTemporary(response.status);
    const reply = isFinal && (await read(response).catch(() => null));
    if (reply) {
      if (pause > 250) notify("");
      return reply;
    }
    notify(isFinal && !response.ok ? phrase("blocked", response) : phrase("offline"));
    const asked = 1000 * Number(response?.headers.get("Retry-After")) || 0;
    await new Promise((resume) => setTimeout(resume, Math.min(Math.max(pause, asked), 60000)));
  }
}

/** Resolves to the server's status and content. A proxy or a Wi-Fi login may answer in its place. */
export const deliver = (path, body) =>
  persist(path, body, 15000, async (response) => {
    const content = await response.json();
    const isOurs = response.ok ? content.state : typeof content.detail === "string";
    return isOurs && (response.status !== 403 || content.reason) && { status: response.status, content };
  });

const files = new Map();

export function fetchMedia(name) {
  if (!files.has(name)) files.set(name, persist(`taker/${name}`, undefined, 300000, addressFor));
  return files.get(name);
}

async function addressFor(response) {
  const file = await response.blob();
  if (file.type.startsWith("audio/")) return URL.createObjectURL(file);
  if (!file.type.startsWith("image/")) return null;
  // Unlike a blob, a data address has no share in this page's origin if it is opened in a tab.
  return new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result) });
    reader.readAsDataURL(file);
  });
}
