// Drawing a question. Each kind's control has:
//   node, hint     what to show
//   answer()       what to send, or null if nothing has been done
//   restore(it)    the reverse of that
//   problem()      why it cannot be sent yet, if it cannot
//   refused()      optional: what to do and say when the server cannot read it

import { byId, element } from "../common.js";
import { choices } from "./choices.js";
import { hasWords, wordsIn } from "./direction.js";
import { entry } from "./entry.js";
import { matching } from "./matching.js";
import { ordering } from "./ordering.js";
import { idOf, labelledBy, prose, reachableIfScrolling } from "./prose.js";

const CONTROLS = { choice: choices, multiple: choices, number: entry, text: entry, order: ordering, match: matching };

/** Fills `place`, and returns the control with the `stem` that stands above it. */
export function drawQuestion(place, question) {
  const text = prose(question.text, question.format);
  // A heading cannot hold a list, a table or a player.
  const isShort = !text.querySelector("p, div, ul, ol, audio");
  const stem = element(isShort ? "h2" : "div", { className: "stem", tabIndex: -1 }, text);
  const control = CONTROLS[question.kind](question);
  const hint = control.hint ? element("p", { className: "quiet hint" }, control.hint) : "";
  labelledBy(control.node, stem);
  if (hint) control.node.setAttribute("aria-describedby", idOf(hint));
  if (hasWords(wordsIn(text))) control.node.dir = text.dir;
  place.replaceChildren(stem, hint, control.node);
  return { ...control, stem };
}

export function drawPassage(place, { passage, passage_format: format }) {
  place.hidden = !passage;
  place.replaceChildren(passage ? prose(passage, format) : "");
  reachableIfScrolling(place);
}

/** On the taker's page. Returns the control, with the `start` that should get the focus. */
export function placeQuestion(question, previous) {
  // A passage that stays is left alone, and so keeps its place and goes on playing.
  const keepsPassage = question.passage && question.passage === previous?.passage;
  if (!keepsPassage) {
    drawPassage(byId("passage"), question);
    for (const scrolled of [window, byId("passage")]) scrolled.scrollTo(0, 0);
  }
  const control = drawQuestion(byId("asked"), question);
  control.stem.setAttribute("aria-describedby", "progress");
  return { ...control, start: question.passage && !keepsPassage ? byId("passage") : control.stem };
}
