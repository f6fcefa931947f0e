// An open link: ask for a session of one's own, and go on to the taker's page.

import { byId, randomKey } from "./common.js";

const VISIT = "ogive-visit";
const token = location.hash.match(/[0-9a-f]+/)?.[0] ?? "";

/** The same key goes with every try, across reloads too, so that a lost reply takes no place. */
function ask() {
  sessionStorage[VISIT] ??= randomKey();
  const headers = { Authorization: `Bearer ${token}`, "Idempotency-Key": sessionStorage[VISIT] };
  return fetch("v1/taker/join", { method: "POST", headers });
}

function reason({ detail, reason, at }) {
  const when = at && new Date(at).toLocaleString([], { dateStyle: "long", timeStyle: "short" });
  return when ? `This test ${reason === "closed" ? "closed" : "opens"} on ${when}.` : detail;
}

for (;;) {
  const response = await ask().catch(() => null);
  const content = await response?.json().catch(() => null);
  if (response?.ok && content) {
    delete sessionStorage[VISIT];
    location.replace(`take#${content.token}`);
    break;
  }
  if (content && response.status < 500 && response.status !== 429) {
    byId("notice").textContent = reason(content);
    break;
  }
  byId("notice").textContent = "Waiting for the server. Keep this page open; it will try again.";
  await new Promise((resume) => setTimeout(resume, 2000 + 3000 * Math.random()));
}
