// Extra time, for one person or for a group.

import { byId } from "../../common.js";
import { doing } from "../actions.js";
import { ask } from "../api.js";
import { count } from "../format.js";
import { addPanel, state } from "../state.js";

async function give(design, percent, whom) {
  const { sessions } = await ask("POST", "extra-time", { design, percent, ...whom });
  return `${count(sessions, "session has", "sessions have")} ${percent}% extra time.`;
}

export function askExtraTime({ design, examinee, extra_time_percent: now }) {
  const reply = prompt(`Extra time for ${examinee}, in percent. 100 doubles it, and 0 takes it back.`, now || 25);
  if (reply === null) return null;
  const [, percent] = reply.match(/^\s*(\d+)\s*%?\s*$/) ?? [];
  if (!percent) throw new Error("Extra time must be a whole percentage, such as 25.");
  return give(design, Number(percent), { examinee });
}

addPanel({
  show({ is_timed: isTimed, roster_columns: columns, groups }) {
    // The prior's group is not a column of the roster, and has the blank value here.
    const options = [...(groups.length ? [new Option("group", "")] : []), ...columns.map((name) => new Option(name, name))];
    const values = (list) => JSON.stringify([...list].map(({ value }) => value));
    if (values(options) !== values(byId("extra-column").options)) byId("extra-column").replaceChildren(...options);
    byId("extra-time-panel").hidden = !isTimed;
    byId("extra-time").hidden = !options.length;
    byId("extra-time-about").textContent = options.length
      ? "It applies to tests that are waiting or running. For one person, use their row under Sessions."
      : "Groups come from a roster's columns, such as class. No roster has had any yet.";
  },
});

byId("extra-time").onsubmit = doing(() => {
  const [column, value] = [byId("extra-column").value, byId("extra-value").value.trim()];
  const whom = column ? { attributes: { [column]: value } } : { group: value };
  return give(state.design.name, byId("extra-percent").valueAsNumber, whom);
});
