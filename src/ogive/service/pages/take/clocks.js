// The countdowns. The server keeps the time: these only follow it.

import { byId, element } from "../common.js";
import { announce } from "./notices.js";
import { duration, phrase } from "./wording.js";

const WARNING_SECONDS = [10, 60];

let deadlines = [];

export function setClocks(view) {
  deadlines = Object.entries({
    item_time_left: view.item_seconds_left,
    module_time_left: view.module_seconds_left,
    time_left: view.seconds_left,
  })
    .filter(([, seconds]) => view.state === "running" && seconds !== null)
    .map(([name, seconds]) => ({ name, at: Date.now() + 1000 * seconds }));
}

/** Returns the seconds until the first limit. */
export function drawClocks() {
  const clocks = deadlines.map(({ name, at }) => {
    const left = (at - Date.now()) / 1000;
    return { left, text: phrase(name, { time: duration(left) }) };
  });
  byId("clocks").replaceChildren(
    ...clocks.map(({ left, text }) => element("span", { className: left <= 10 ? "soon" : "" }, text)),
  );
  const [first] = clocks.sort((one, other) => one.left - other.left);
  if (WARNING_SECONDS.includes(Math.ceil(first?.left))) announce(first.text);
  return first?.left ?? Infinity;
}
