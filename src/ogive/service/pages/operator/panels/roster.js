// A pasted or uploaded roster: how it was read and what is wrong with it, before any link is made.

import { byId, element } from "../../common.js";
import { doing } from "../actions.js";
import { address, ask, create } from "../api.js";
import { complain, dismiss } from "../feedback.js";
import { count, flag, person, withNotes } from "../format.js";
import { addPanel, state } from "../state.js";
import { Table } from "../table.js";
import { addLinks } from "./links.js";

const TYPING_MS = 400;

/** The roster as it was read, once that is on the screen. Any change makes it null. */
let checked = null;
let choices = {};
let changes = 0;
let typing;

const isLeftOut = (line) => line.problem || (line.duplicate && !byId("with-duplicates").checked);
const isDoubtful = (line) => Boolean(line.problem || line.duplicate);
const source = () => byId("roster-file").files[0] ?? (byId("roster").value.trim() && new Blob([byId("roster").value]));

const table = new Table(byId("roster-lines"), ["Examinee", "Line", "Outcome"], (line) => [
  person(line.person),
  line.line,
  withNotes(
    line.isLeftOut ? flag(`No link: ${line.problem ?? line.duplicate}`) : "Gets a link",
    !line.isLeftOut && (line.duplicate ?? (line.is_retake && "a retake")),
    line.person.extra_time_percent && `${line.person.extra_time_percent}% extra time`,
  ),
], { most: 8 });

function namingChoice(column) {
  const box = element("input", { type: "checkbox", value: column, checked: checked.examinee_columns.includes(column) });
  return element("label", {}, box, " ", column);
}

function draw() {
  byId("roster-check").hidden = !checked;
  if (!checked) return table.clear();
  const { lines, columns } = checked;
  const [bad, duplicates] = ["problem", "duplicate"].map((kind) => lines.filter((line) => line[kind]).length);
  const faults = bad || duplicates ? ` It has ${count(bad, "bad line")} and ${count(duplicates, "duplicate")}.` : "";
  const people = count(lines.filter((line) => !isLeftOut(line)).length, "person", "people");
  byId("roster-outcome").textContent = `${people} will get a link for ${checked.design}.${faults}`;
  byId("has-header").checked = checked.has_header;
  byId("duplicates-choice").hidden = !duplicates;
  byId("naming").hidden = columns.length < 2;
  if (!byId("naming").contains(document.activeElement)) {
    byId("naming").replaceChildren("Name people by:", ...columns.map(namingChoice));
  }
  for (const box of byId("naming").querySelectorAll("input")) box.checked = checked.examinee_columns.includes(box.value);
  const doubtfulFirst = lines.toSorted((one, other) => isDoubtful(other) - isDoubtful(one));
  table.show(doubtfulFirst.map((line) => ({ ...line, isLeftOut: isLeftOut(line) })));
}

async function check() {
  clearTimeout(typing);
  const [own, design] = [changes, state.design.name];
  let found = null;
  try {
    if (source()) found = { ...(await ask("POST", address("rosters/check", { design, ...choices }), source())), design };
  } finally {
    if (own === changes) {
      checked = found;
      draw();
    }
  }
}

function change(newChoices, pause = 0) {
  [checked, choices] = [null, newChoices];
  changes++;
  clearTimeout(typing);
  typing = setTimeout(() => check().catch(complain), pause);
}

async function makeLinks() {
  if (!source()) throw new Error("Paste a list of people, or choose a file.");
  const wasSeen = checked;
  if (!wasSeen) await check();
  if (!checked || (!wasSeen && checked.lines.some(isDoubtful))) {
    return "Nothing was made yet. Look at the lines that are marked, then press Make links again.";
  }
  const { design, lines } = checked;
  const withoutBlanks = (who) => Object.fromEntries(Object.entries(who).filter(([, value]) => value));
  const examinees = lines.filter((line) => !isLeftOut(line)).map((line) => withoutBlanks(line.person));
  if (!examinees.length) throw new Error("No line of this roster can get a link.");
  const made = await create("links", { design, examinees });
  byId("enrol").reset();
  change({});
  await check();
  return addLinks(design, made);
}

addPanel({
  reset: () => change(choices),
  show({ groups, no_page_because: problem }) {
    byId("enrol").hidden = Boolean(problem);
    byId("no-page").textContent = problem ? `This design is for platforms only, as ${problem}` : "";
    const grouping = groups.length ? ` A column “group” may hold ${groups.join(", ")}.` : "";
    byId("roster-help").textContent = `Paste names, or a roster with its columns.${grouping}`;
  },
});

byId("enrol").onsubmit = doing(makeLinks);
byId("roster").oninput = () => {
  byId("roster-file").value = "";
  dismiss();
  change({}, TYPING_MS);
};
byId("roster-file").onchange = () => {
  byId("roster").value = "";
  dismiss();
  change({});
};
byId("has-header").onchange = ({ target }) => change({ header: target.checked });
byId("naming").onchange = () => {
  const examinee = [...byId("naming").querySelectorAll(":checked")].map((box) => box.value);
  change({ ...choices, examinee });
};
byId("with-duplicates").onchange = () => checked && draw();
