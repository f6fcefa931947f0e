// One person's results over time, to print; and erasing them.

import { byId, element } from "../../common.js";
import { doing } from "../actions.js";
import { address, ask } from "../api.js";
import { chart } from "../chart.js";
import { count, decision, flag, onScale, scores, time, withNotes } from "../format.js";
import { showView } from "../state.js";
import { Table } from "../table.js";
import { dropLinks } from "./links.js";

let shown;

function inWords({ trait, score, se, lower, upper, percentile, scale }) {
  const facts = [
    `standard error ${onScale(se, scale)}`,
    lower !== null && upper !== null && `likely between ${onScale(lower, scale)} and ${onScale(upper, scale)}`,
    percentile !== null && `percentile ${Math.min(Math.max(Math.round(percentile), 1), 99)}`,
    scale ? `on a scale with mean ${scale.mean} and SD ${scale.sd}` : "on the ability scale, θ",
  ];
  const headline = element("span", { className: "latest" }, `${trait ?? "Score"}: ${onScale(score, scale)}`);
  return element("p", {}, headline, ` (${facts.filter(Boolean).join("; ")})`);
}

function cells(session) {
  const { original, rescored_at: rescored } = session;
  const was = original && [scores(original), decision(original)].filter(Boolean).join(", ");
  const isChanged = original && (scores(original) !== scores(session) || decision(original) !== decision(session));
  const notes = [isChanged && `corrected ${time(rescored)}; was ${was}`, session.out_of_date && flag("out of date")];
  return [time(session.ended_at), session.items, withNotes(scores(session), ...notes), decision(session)];
}

/** The results of one design, oldest first. Only those on the latest one's scale are charted. */
function section(name, results) {
  // A spare link that was ended unused must not hide the result before it.
  const latest = results.findLast(({ items }) => items) ?? results.at(-1);
  const table = element("div");
  new Table(table, ["Finished", "Items", "Score (SE)", "Decision"], cells).show(results);
  const charts = latest.scores.map(({ trait, scale }) => {
    const isAlike = (other) => other.trait === trait && JSON.stringify(other.scale) === JSON.stringify(scale);
    const points = results.flatMap(({ ended_at: at, scores: own }) => own.filter(isAlike).map((one) => ({ ...one, at })));
    return points.length > 1 ? chart(trait ?? "Score", points) : "";
  });
  const decided = decision(latest) && element("p", { className: "latest" }, `Decision: ${decision(latest)}`);
  return element("section", {}, element("h3", {}, name), ...latest.scores.map(inWords), decided, table, ...charts);
}

export async function showPerson(examinee, fromSession) {
  const { sessions, titles } = await ask("GET", address("examinees", { name: examinee }));
  shown = { examinee, fromSession, sessions };
  const known = Object.entries(Object.assign({}, ...sessions.map(({ attributes }) => attributes)));
  const finished = sessions.filter(({ state }) => state === "finished");
  finished.sort((one, other) => one.ended_at.localeCompare(other.ended_at));
  const sections = [...new Set(finished.map(({ design }) => design))].map((name) =>
    section(titles[name] ? `${titles[name]} (${name})` : name, finished.filter(({ design }) => design === name)));
  byId("person-name").textContent = examinee;
  byId("person-about").textContent = [...known.map((pair) => pair.join(": ")), `Report of ${time(Date.now())}`].join(" · ");
  byId("person-tests").replaceChildren(...(sections.length ? sections : ["No test is finished yet."]));
  byId("person").hidden = false;
  history.pushState(null, ""); // So that the browser's Back closes the report, and not the whole page.
  showView();
  scrollTo(0, 0);
  byId("person-name").focus();
}

function close() {
  if (byId("person").hidden) return;
  byId("person").hidden = true;
  showView();
  const opener = byId("sessions").querySelector(`[data-key="${shown.fromSession}"] button`);
  (opener ?? byId("search")).focus();
}

addEventListener("popstate", close);
byId("back").onclick = () => history.back();
byId("print").onclick = () => print();
byId("erase").onclick = doing(async () => {
  const { examinee, sessions } = shown;
  const what = `${count(sessions.length, "session")} of ${examinee}, under every design`;
  if (!confirm(`Erase ${what}? This cannot be undone.`)) return null;
  await ask("DELETE", address("examinees", { name: examinee }));
  dropLinks(sessions.map(({ id }) => id));
  history.back();
  return `Erased ${what}.`;
});
