// The design's title, its counts, and the downloads.

import { byId } from "../../common.js";
import { doing } from "../actions.js";
import { saveExport } from "../files.js";
import { count, time } from "../format.js";
import { addPanel, state } from "../state.js";

function opening({ opens_at: opens, closes_at: closes }) {
  const isPast = (stamp) => new Date(stamp) <= Date.now();
  if (closes && isPast(closes)) return [`closed since ${time(closes)}`];
  return [opens && !isPast(opens) && `opens ${time(opens)}`, closes && `closes ${time(closes)}`];
}

addPanel({
  show({ name, title, items, version, sessions, settings }) {
    byId("title").textContent = title;
    const facts = [name, count(items, "item"), `version ${version.slice(0, 12)}`, ...opening(settings)];
    byId("about").textContent = facts.filter(Boolean).join(" · ");
    for (const [kind, number] of Object.entries(sessions)) byId(kind).textContent = number.toLocaleString("en");
  },
});

for (const button of document.querySelectorAll("[data-table]")) {
  button.onclick = doing(() => saveExport(state.design.name, button.dataset.table));
}
