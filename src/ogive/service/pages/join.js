// An open link: ask for a session of one's own, and go on to the taker's page.

import { byId, randomKey, request } from "./common.js";
import { useLanguage } from "./take/start.js";
import { phrase } from "./take/wording.js";

const token = location.hash.match(/[0-9a-f]+/)?.[0] ?? "";
const VISIT = `ogive-visit-${token}`;
const GONE = 409;

/** This browser sends the same key at every try and every visit, and so takes one place. */
function join() {
  localStorage[VISIT] ??= randomKey();
  const headers = { Authorization: `Bearer ${token}`, "Idempotency-Key": localStorage[VISIT] };
  return fetch("v1/taker/join", { method: "POST", headers });
}

async function persist(ask) {
  for (;;) {
    const response = await ask().catch(() => null);
    const content = await response?.json().catch(() => null);
    if (content && response.status < 500 && response.status !== 429) {
      byId("notice").textContent = response.ok || response.status === GONE ? "" : reason(content);
      return { status: response.status, content: response.ok && content };
    }
    byId("notice").textContent = "Waiting for the server. Keep this page open; it will try again.";
    await new Promise((resume) => setTimeout(resume, 2000 + 3000 * Math.random()));
  }
}

function reason({ detail, reason, at }) {
  const when = at && new Date(at).toLocaleString([], { dateStyle: "long", timeStyle: "short" });
  return when ? `This test ${reason === "closed" ? "closed" : "opens"} on ${when}.` : detail;
}

async function visit() {
  const isReturn = VISIT in localStorage;
  const { status, content: link } = await persist(join);
  if (status === GONE) return visitAnew();
  if (!link) return;
  const enter = () => location.replace(`take#${link.token}`);
  if (!isReturn) return enter();
  const { content: view } = await persist(() => request(link.token, "taker"));
  if (view.state === "waiting") enter();
  else if (view) offerChoice(view, enter);
}

/** The earlier visit is forgotten only once there is a place for the new one. */
async function visitAnew() {
  byId("anew").disabled = true;
  const earlier = localStorage[VISIT];
  localStorage[VISIT] = randomKey();
  const { content: link } = await persist(join);
  if (link) location.replace(`take#${link.token}`);
  else localStorage[VISIT] = earlier;
}

/** On a shared device this may be somebody else, so it shows no answer and no result. */
function offerChoice({ state, test }, enter) {
  useLanguage(test);
  byId("earlier").textContent = phrase(state === "running" ? "begun_here" : "taken_here");
  for (const name of ["resume", "anew"]) byId(name).textContent = phrase(name);
  byId("resume").hidden = state !== "running";
  byId("resume").onclick = enter;
  byId("anew").onclick = visitAnew;
  byId("returning").hidden = false;
}

addEventListener("hashchange", () => location.reload());
visit();
