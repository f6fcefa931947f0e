// A module under review. Moving about needs no server, but each change is sent as it is made.

import { byId, element } from "../common.js";
import { deliver, token } from "./connection.js";
import { announce, notify } from "./notices.js";
import { placeQuestion } from "./question.js";
import { phrase } from "./wording.js";

let module;
let test;
let send;
// The question on the screen, or nothing while the taker is asked to confirm.
let current;
let control;
// Changes that the server has not yet stored, by question number.
let unsent = {};
let sending;

/** `sender` makes a request whose reply is the page's next view. */
export function startReview(sender) {
  send = sender;
  byId("previous").addEventListener("click", () => moveBy(-1));
  byId("mark").addEventListener("change", () => change({ marked: byId("mark").checked }));
  byId("clear").addEventListener("click", () => {
    change({ answer: null });
    showQuestion(current);
  });
  byId("back").addEventListener("click", () => {
    showQuestion(module.questions.find((q) => !q.answered || q.marked) ?? module.questions.at(-1));
  });
  byId("submit_module").addEventListener("click", async () => {
    const [{ number }] = module.questions;
    await sending;
    if (!test.allow_skip && module.questions.some((q) => !q.answered)) notify(phrase("answer_all"));
    else send("taker/module/submit", { number });
  });
}

/** What is on the screen, for telling a double click from two. */
export const reviewScreen = () => module && `${module.stage} ${current?.number}`;

export function showModule(view) {
  // Drawing the same module again would undo what the taker has done.
  if (view.module.stage === module?.stage) return;
  ({ module, test } = view);
  for (const id of ["overview", "marking", "previous"]) byId(id).hidden = false;
  byId("skip").hidden = true;
  byId("clear").hidden = !test.allow_skip;
  const kept = history.state?.token === token ? (history.state.unsent ?? {}) : {};
  unsent = {};
  for (const question of module.questions.filter(({ number }) => number in kept)) {
    unsent[question.number] = kept[question.number];
    Object.assign(question, kept[question.number]);
  }
  current = undefined;
  showQuestion(module.questions.find((question) => !question.answered) ?? module.questions[0]);
  sendChanges();
}

export const changeAnswer = () => change({ answer: control.answer() });

export async function goOn() {
  const question = current;
  // An order that was left as it came is an answer too.
  if (control.answer() && !question.answer) changeAnswer();
  if (question.answer && control.problem()) return notify(control.problem());
  // Only the server can tell whether typed text is readable, but an outage must not hold anyone up.
  if (control.refused) await Promise.race([sending, new Promise((resume) => setTimeout(resume, 1500))]);
  if (question !== current) return;
  const isRefused = question.answer && !question.answered && !(question.number in unsent);
  if (isRefused && control.refused) notify(control.refused());
  else moveBy(1);
}

function moveBy(step) {
  const next = module.questions[module.questions.indexOf(current) + step];
  if (next) showQuestion(next);
  else if (step > 0) showConfirmation();
}

function showQuestion(question) {
  const previous = current;
  current = question;
  notify("");
  announce("");
  byId("question").hidden = false;
  byId("confirm").hidden = true;
  control = placeQuestion(question, previous);
  if (question.answer) control.restore(question.answer);
  byId("mark").checked = question.marked;
  byId("previous").disabled = question === module.questions[0];
  drawOverview();
  control.start.focus();
}

function showConfirmation() {
  current = undefined;
  notify("");
  byId("question").hidden = true;
  byId("confirm").hidden = false;
  for (const id of ["passage", "asked"]) byId(id).replaceChildren();
  drawOverview();
  byId("confirm_title").focus();
}

function drawOverview() {
  const { stage, stages, questions } = module;
  const place = current && { number: questions.indexOf(current) + 1, total: questions.length };
  const parts = [stages > 1 && phrase("part", { number: stage, total: stages }), place && phrase("progress", place)];
  byId("progress").textContent = parts.filter(Boolean).join(" · ") || phrase("check_answers");
  const count = (wanted) => questions.filter(wanted).length;
  Object.assign(byId("bar"), { max: questions.length, value: count((q) => q.answered) });
  byId("tally").textContent = phrase("tally", { blank: count((q) => !q.answered), marked: count((q) => q.marked) });
  // The buttons are kept, since one of them may have the focus.
  if (byId("numbers").dataset.stage !== String(stage)) {
    byId("numbers").dataset.stage = stage;
    const buttons = questions.map((question) => {
      const button = element("button", { type: "button" });
      button.addEventListener("click", () => showQuestion(question));
      return button;
    });
    const finish = element("button", { type: "button", className: "plain finish" }, phrase("check_answers"));
    finish.addEventListener("click", showConfirmation);
    byId("numbers").replaceChildren(...buttons, finish);
  }
  questions.forEach((question, at) => {
    const states = [question.answered ? "is_answered" : "is_blank", question.marked && "is_marked"];
    const name = phrase("progress", { number: at + 1, total: questions.length });
    Object.assign(byId("numbers").children[at], {
      textContent: `${at + 1}${question.marked ? " ⚑" : ""}`,
      className: question.answered ? "" : "plain",
      ariaLabel: [name, ...states.filter(Boolean).map((state) => phrase(state))].join(", "),
      ariaCurrent: question === current ? "step" : null,
    });
  });
}

function change(changes) {
  Object.assign(current, changes);
  if ("answer" in changes) current.answered = Boolean(current.answer);
  const { number, answer, marked } = current;
  unsent[number] = { number, answer, marked };
  drawOverview();
  sendChanges();
}

/** One at a time and only each question's latest, so that an older change never replaces a newer. */
function sendChanges() {
  // The tab's history entry survives a reload, and works where storage is switched off.
  const remember = () => history.replaceState({ token, unsent }, "");
  const sendAll = async () => {
    for (let next; (next = Object.values(unsent)[0]); ) {
      const { status, content } = await deliver("taker/module/changes", next);
      if (unsent[next.number] !== next) continue;
      delete unsent[next.number];
      const question = module.questions.find(({ number }) => number === next.number);
      if (question) question.answered = Boolean(content.answered);
      drawOverview();
      if (status !== 200) send("taker");
    }
    remember();
  };
  remember();
  sending ??= sendAll().finally(() => (sending = undefined));
}
