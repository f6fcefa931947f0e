// The list of sessions, and what can be done to one.

import { byId } from "../../common.js";
import { buttons, rowButton } from "../actions.js";
import { address, ask, create } from "../api.js";
import { decision, flag, person, scores, time, withNotes, words } from "../format.js";
import { addPanel, refresh, state } from "../state.js";
import { Table } from "../table.js";
import { askExtraTime } from "./extra-time.js";
import { addLinks, dropLinks } from "./links.js";
import { showPerson } from "./person.js";

const PAGE = 25;
const TYPING_MS = 200;
const HEADINGS = ["Examinee", "State", "Items", "Score (SE)", "Decision", "Last activity", "Actions"];

/** Where each page that was left began. */
let cursors = [];
let older = null;
let typing;

function cells(session) {
  const { original, stop_reason: reason, extra_time_percent: extra } = session;
  const isOver = session.state === "finished";
  const earlier = (shown) => original && shown(original) !== shown(session) && `was ${shown(original) || "none"}`;
  const outOfDate = session.out_of_date && flag(isOver ? "out of date" : "will need rescoring");
  return [
    person(session),
    withNotes(session.state + (reason ? ` (${words(reason)})` : ""), extra && `${extra}% extra time`),
    session.items,
    withNotes(isOver || session.items ? scores(session) : "", earlier(scores), outOfDate),
    withNotes(decision(session), earlier(decision)),
    time(session.active_at),
    actions(session, isOver),
  ];
}

function actions(session, isOver) {
  const { id, examinee, design } = session;
  const confirmed = (label, question, role, work) =>
    rowButton(label, examinee, () => confirm(question) && work(), role);
  const relink = async () => addLinks(design, [await create(`sessions/${id}/link`)]);
  const end = () => ask("POST", `sessions/${id}/end`).then(() => `The test of ${examinee} was ended.`);
  const remove = async () => {
    await ask("DELETE", `sessions/${id}`);
    dropLinks([id]);
    return `The session of ${examinee} was deleted.`;
  };
  return buttons(
    rowButton("Report", examinee, () => showPerson(examinee, id), "read"),
    !state.design.no_page_because &&
      confirmed("New link", `Replace the link of ${examinee}? The old one will stop working.`, "proctor", relink),
    !isOver && state.design.is_timed && rowButton("Extra time", examinee, () => askExtraTime(session), "proctor"),
    !isOver && confirmed("End", `End the test of ${examinee}? This cannot be undone.`, "proctor", end),
    confirmed("Delete", `Delete this session of ${examinee}, with its answers? This cannot be undone.`, "administer", remove),
  );
}

const table = new Table(byId("sessions"), HEADINGS, cells);

function whyEmpty({ search, state: wanted }) {
  if (cursors.length) return "There are no older sessions.";
  if (search) return `No ${wanted && `${wanted} `}session matches “${search}”.`;
  return wanted ? `No session is ${wanted}.` : "There are no sessions yet.";
}

function draw({ sessions, next }, filters) {
  const wasPaging = [byId("older"), byId("newer")].includes(document.activeElement);
  older = next;
  byId("older").hidden = !older;
  byId("newer").hidden = !cursors.length;
  if (wasPaging && document.activeElement.hidden) byId(older ? "older" : "newer").focus();
  byId("no-sessions").textContent = sessions.length ? "" : whyEmpty(filters);
  table.show(sessions);
}

function turnTo(pages) {
  [cursors, older] = [pages, null];
  refresh();
}

addPanel({
  reset() {
    [cursors, older] = [[], null];
    table.clear();
  },
  async load({ name }) {
    const filters = { search: byId("search").value.replace(/\s+/g, " ").trim(), state: byId("state").value };
    const list = await ask("GET", address("sessions", { design: name, limit: PAGE, before: cursors.at(-1), ...filters }));
    return () => draw(list, filters);
  },
});

byId("older").onclick = () => older && turnTo([...cursors, older]);
byId("newer").onclick = () => turnTo(cursors.slice(0, -1));
byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => turnTo([]), TYPING_MS);
};
