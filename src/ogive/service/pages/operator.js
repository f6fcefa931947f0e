// The operator's page. It holds no data of its own: everything comes from routes behind the key.

import { byId, cell, element, request } from "./common.js";

const KEY = "ogive-key";
const REFRESH_MS = 5000;
const MOST_ROWS = 100;

let design;
let links = [];
let linksSaved = true;
let before = null;
let older = null;
let latestRefresh = 0;
let refreshFailed = false;
const drawn = new Map();

const row = (...cells) => element("tr", {}, ...cells.map((content) => cell(content)));

function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value));
}

async function call(path, body) {
  const response = await request(sessionStorage.getItem(KEY), path, body).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    sessionStorage.removeItem(KEY);
    showDesk(false);
    throw new Error("That is not the operator's key.");
  }
  const problem = await response.json().catch(() => ({ detail: `Error ${response.status}.` }));
  throw new Error(problem.detail);
}

const ask = async (path, body) => (await call(path, body)).json();

/** A listener that does some work, shows any failure, and brings the page up to date. */
function doing(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await work();
      byId("notice").textContent = "";
    } catch (error) {
      byId("notice").textContent = error.message;
      byId("notice").scrollIntoView({ block: "nearest" });
    }
    busy = false;
    refresh();
  };
}

function showDesk(signedIn) {
  byId("door").hidden = signedIn;
  byId("desk").hidden = byId("controls").hidden = !signedIn;
}

/** Leaves a table alone while its data are unchanged, and otherwise keeps the focus in place. */
function fill(id, things, draw) {
  if (drawn.get(id) === JSON.stringify(things)) return;
  drawn.set(id, JSON.stringify(things));
  const focused = document.activeElement.id;
  byId(id).replaceChildren(...things.map(draw));
  byId(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  if (!sessionStorage.getItem(KEY)) return showDesk(false);
  const own = ++latestRefresh;
  try {
    const designs = await ask("designs");
    const chosen = designs.find(({ name }) => name === byId("design").value) ?? designs[0];
    const filters = { state: byId("state").value, examinee: byId("examinee").value.trim() };
    const [exposure, listing] = await Promise.all([
      ask(`versions/${chosen.version}/exposure`),
      ask(`sessions?${query({ design: chosen.name, limit: MOST_ROWS, before, ...filters })}`),
    ]);
    if (own !== latestRefresh) return;
    fill("design", designs.map(({ name }) => name), (name) => new Option(name, name));
    showDesign((design = chosen));
    showExposure(exposure);
    showSessions(listing);
    showDesk(true);
    if (refreshFailed) byId("notice").textContent = "";
    refreshFailed = false;
  } catch (error) {
    byId("notice").textContent = error.message;
    refreshFailed = true;
  }
}

function showDesign({ title, items, version, sessions, groups, no_page_because: obstacle }) {
  byId("title").textContent = title;
  byId("about").textContent = `${items} items, version ${version.slice(0, 12)}`;
  for (const [state, count] of Object.entries(sessions)) byId(state).textContent = count;
  byId("enrol").hidden = Boolean(obstacle);
  byId("no-page").hidden = !obstacle;
  byId("no-page").textContent = `This design is for platforms only, as ${obstacle}`;
  const grouping = groups.length ? `, each with a tab and a group (${groups.join(", ")})` : "";
  byId("list-label").textContent = `Examinees, one a line${grouping}`;
}

function showExposure({ tests, max_rate: cap, items }) {
  const percent = (rate) => `${(100 * rate).toFixed(1)}%`;
  const capped = cap ? ` The cap is ${percent(cap)}.` : "";
  byId("exposure-about").textContent = `Tests counted: ${tests}. Items used: ${items.length}.${capped}`;
  fill("exposure", items.slice(0, MOST_ROWS), ({ item, count, rate }) =>
    row(item, count, percent(rate), element("progress", { value: rate, ariaHidden: "true" })),
  );
}

function showSessions({ sessions, next }) {
  older = next;
  byId("older").hidden = !older;
  byId("newest").hidden = !before;
  fill("sessions", sessions, (session) => {
    const state = session.state + (session.stop_reason ? ` (${session.stop_reason})` : "");
    const started = session.started_at ? new Date(session.started_at).toLocaleString() : "";
    const outcome = [estimate(session), decision(session.report)];
    return row(session.examinee, state, session.items, ...outcome, started, actions(session));
  });
}

function decision({ decision, no_decision: reason }) {
  return reason ? `none: ${reason.replaceAll("_", " ")}` : (decision ?? "");
}

function estimate({ traits, theta, se, status, items, state }) {
  if (!theta || (!items && state !== "finished")) return "";
  if (theta[0] === null) return status.replaceAll("_", " ");
  const label = (at) => (traits.length > 1 ? `${traits[at]} ` : "");
  return theta.map((value, at) => `${label(at)}${value.toFixed(2)} (${se[at]?.toFixed(2) ?? "∞"})`).join(", ");
}

function actions({ id, examinee, state }) {
  const button = (label, question, work) =>
    element("button", {
      id: `${label}-${id}`.replace(" ", "-"),
      className: "plain",
      ariaLabel: `${label}: ${examinee}`,
      onclick: doing(() => confirm(question) && work()),
    }, label);
  const relink = button("New link", `Replace the link of ${examinee}? The old one will stop working.`,
    async () => addLinks([await ask(`sessions/${id}/link`, {})]));
  const end = button("End", `End the test of ${examinee}? This cannot be undone.`,
    () => ask(`sessions/${id}/end`, {}));
  return element("span", {}, design.no_page_because ? "" : relink, state === "finished" ? "" : end);
}

function addLinks(made) {
  const replaced = new Set(made.map(({ id }) => id));
  links = [...made, ...links.filter(({ id }) => !replaced.has(id))];
  linksSaved = false;
  fill("links", links, ({ examinee, url }) =>
    row(examinee, element("a", { href: url, target: "_blank" }, url)),
  );
  byId("made").hidden = false;
  byId("made").scrollIntoView({ block: "nearest" });
}

async function makeLinks() {
  const lines = byId("examinees").value.split("\n").filter((line) => line.trim());
  const examinees = lines.map((line) => {
    const cells = line.split("\t").map((text) => text.trim());
    if (!design.groups.length) return cells.join(" ").trim();
    return { examinee: cells[0], group: cells[1] || null };
  });
  addLinks(await ask("links", { design: design.name, examinees }));
  byId("examinees").value = "";
}

function save(content, name) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: `${design.name}-${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function saveLinks() {
  // The apostrophe keeps a spreadsheet from running a name as a formula.
  const quoted = (text) => `"${text.replace(/^(?='*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const lines = links.map(({ id, examinee, url }) => [id, examinee, url].map(quoted).join(","));
  save(new Blob(["\ufeff", ["id,examinee,url", ...lines, ""].join("\n")]), "links");
  linksSaved = true;
}

function turnTo(page) {
  before = page;
  refresh();
}

byId("door").onsubmit = doing(() => {
  sessionStorage.setItem(KEY, byId("key").value.trim().replace(/[^!-~]/g, "?"));
  byId("key").value = "";
});
byId("leave").onclick = () => {
  sessionStorage.removeItem(KEY);
  location.reload();
};
byId("enrol").onsubmit = doing(makeLinks);
byId("save-links").onclick = saveLinks;
byId("older").onclick = () => turnTo(older);
byId("newest").onclick = byId("design").onchange = byId("filters").oninput = () => turnTo(null);
byId("filters").onsubmit = (event) => event.preventDefault();
for (const button of document.querySelectorAll("[data-table]")) {
  button.onclick = doing(async () => {
    const { table } = button.dataset;
    const response = await call(`exports/${table}.csv?${query({ design: design.name })}`);
    save(await response.blob(), table);
  });
}
addEventListener("beforeunload", (event) => linksSaved || event.preventDefault());
setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
