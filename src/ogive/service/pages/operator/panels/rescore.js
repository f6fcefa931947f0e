// Results that are out of date: who would change, and rescoring them.

import { byId } from "../../common.js";
import { doing } from "../actions.js";
import { address, ask } from "../api.js";
import { announce, dismiss } from "../feedback.js";
import { saveTable } from "../files.js";
import { count, decision, flag, isolated, scores } from "../format.js";
import { addPanel, state } from "../state.js";
import { Table } from "../table.js";

const AT_ONCE = 1000;

/** The last preview or rescore: of which design and version, and what it found. */
let outcome = null;

const changes = new Table(byId("changes"), ["Examinee", "Before", "After", "Decision"], (change) => [
  isolated(change.examinee),
  scores(change.before),
  scores(change.after),
  change.decision_changed
    ? flag(`${decision(change.before) || "none"} → ${decision(change.after) || "none"}`)
    : decision(change.after),
], { most: 10 });

const failures = new Table(byId("failures"), ["Cannot be rescored", "Why"], ({ examinee, detail }) => [
  isolated(examinee),
  detail,
], { most: 5 });

function summary({ isPreview, rescored, marks, changes: changed, failed }) {
  const flipped = count(changed.filter((change) => change.decision_changed).length, "decision");
  const verb = isPreview ? "would change" : "changed";
  const rest = failed.length ? ` ${count(failed.length, "session")} cannot be rescored.` : "";
  const remarked = marks ? ` The ${marks === 1 ? "mark" : "marks"} of ${count(marks, "answer")} ${verb}.` : "";
  return `Of ${count(rescored, "result")}, ${changed.length.toLocaleString("en")} ${verb}, and ${flipped}.${remarked}${rest}`;
}

function show({ name, version, out_of_date: { running, finished } }) {
  if (outcome && (outcome.name !== name || outcome.version !== version)) outcome = null;
  byId("rescore").hidden = !(finished || running || outcome);
  byId("rescore").classList.toggle("warning", finished > 0);
  byId("rescore-title").textContent = finished
    ? `${count(finished, "result is", "results are")} out of date`
    : "Results are up to date";
  byId("rescore-about").textContent = [
    finished && "They were scored before the design, its bank or Ogive was changed. Rescoring keeps each original result beside the new one.",
    running && `${count(running, "test")} in progress began under an earlier version, and will need rescoring.`,
  ].filter(Boolean).join(" ");
  byId("preview").hidden = !finished;
  byId("apply").hidden = !finished || !outcome?.isPreview;
  byId("apply").textContent = `Rescore ${count(finished, "result")}`;
  byId("preview").className = byId("apply").hidden ? "" : "plain";
  byId("rescore-outcome").textContent = outcome ? summary(outcome) : "";
  byId("changes-download").hidden = !outcome?.changes.length;
  changes.show(outcome?.changes ?? []);
  failures.show(outcome?.failed ?? []);
}

/** In parts, so that progress can be shown and no request runs long. */
async function run(isPreview) {
  const { name, out_of_date: { finished } } = state.design;
  const found = { name, isPreview, rescored: 0, marks: 0, changes: [], failed: [] };
  let after = null;
  do {
    const asked = { design: name, limit: AT_ONCE, after };
    const part = await (isPreview ? ask("GET", address("rescore", asked)) : ask("POST", "rescore", asked));
    [after, found.version] = [part.next, part.version];
    found.rescored += part.rescored;
    found.marks += part.marks_changed;
    found.changes.push(...part.changes);
    found.failed.push(...part.failed);
    if (after) announce(`Working: ${found.rescored + found.failed.length} of ${finished}.`);
  } while (after);
  found.changes.sort((one, other) => other.decision_changed - one.decision_changed);
  outcome = found;
  show(state.design);
  dismiss();
  byId("rescore-title").focus();
}

/** A result's cells by column: one number in each, so that a spreadsheet can work with them. */
function cells(result, when) {
  const figures = result.scores.flatMap((own) =>
    ["score", "se"].map((figure) => [[figure, own.trait, when].filter(Boolean).join("_"), own[figure]]));
  return Object.fromEntries([...figures, [`decision_${when}`, decision(result)]]);
}

function saveChanges() {
  const rows = outcome.changes.map(({ id, examinee, before, after }) =>
    ({ id, examinee, ...cells(before, "before"), ...cells(after, "after") }));
  const columns = [...new Set(rows.flatMap(Object.keys))];
  return saveTable(`${outcome.name}-changes`, columns, rows.map((row) => columns.map((name) => row[name])));
}

addPanel({ show });

byId("preview").onclick = doing(() => run(true));
byId("apply").onclick = doing(() => run(false));
byId("save-changes").onclick = doing(saveChanges);
