// When the test opens and closes, and what a retake leaves out.

import { byId } from "../../common.js";
import { doing } from "../actions.js";
import { ask, ofDesign } from "../api.js";
import { count } from "../format.js";
import { addPanel, state } from "../state.js";

const TIMES = ["opens_at", "closes_at"];

let shown;

function asLocal(stamp) {
  const moment = new Date(stamp);
  return new Date(moment - moment.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
}

addPanel({
  show({ name, settings }) {
    // Filling the form again would undo what is being typed.
    if (shown === (shown = JSON.stringify([name, settings]))) return;
    for (const id of TIMES) byId(id).value = settings[id] ? asLocal(settings[id]) : "";
    byId("retakes_avoid").value = settings.retakes_avoid;
  },
});

byId("zone").textContent =
  `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}. Leave one blank for no limit. ` +
  "Tests that are in progress end at the closing time.";

byId("settings").onsubmit = doing(async () => {
  const { design } = state;
  const times = Object.fromEntries(TIMES.map((id) => [id, byId(id).value ? new Date(byId(id).value) : null]));
  const endsNow = times.closes_at && times.closes_at <= Date.now() && design.sessions.running;
  if (endsNow && !confirm(`That time has passed, so ${count(endsNow, "test")} in progress will end now. Go on?`)) return null;
  await ask("PATCH", ofDesign(design, "settings"), { ...times, retakes_avoid: byId("retakes_avoid").value });
  return "Saved.";
});
