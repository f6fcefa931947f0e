// The taker's page: it shows what the server says, and sends back what the taker does.

import { byId } from "./common.js";
import { ignoreCarriedClicks } from "./take/clicks.js";
import { drawClocks, setClocks } from "./take/clocks.js";
import { deliver, fetchMedia } from "./take/connection.js";
import { keepInTab, keepOnServer, keptInTab } from "./take/drafts.js";
import { announce, notify } from "./take/notices.js";
import { loadMediaWith } from "./take/prose.js";
import { placeQuestion } from "./take/question.js";
import { drawEnd } from "./take/result.js";
import { changeAnswer, goOn, reviewScreen, showModule, startReview } from "./take/review.js";
import { drawStart, useLanguage } from "./take/start.js";
import { phrase } from "./take/wording.js";

const STATES = ["waiting", "running", "finished"];
const [TOO_LATE, UNREADABLE] = [409, 422];

let view;
let control;
let busy = false;
// Whether the taker has done something to this question that the server has not refused.
let touched = false;
let lockedOut = false;

function setBusy(now) {
  busy = now;
  for (const state of STATES) byId(state).ariaBusy = now;
  byId("asked").classList.toggle("frozen", now);
}

async function send(path, body) {
  if (busy) return;
  setBusy(true);
  let { status, content } = await deliver(path, body);
  const wasLate = status === TOO_LATE;
  if (wasLate) ({ status, content } = await deliver("taker"));
  setBusy(false);
  if (status === UNREADABLE && control) return sendBack();
  if (status === UNREADABLE && view?.module) return location.reload(); // Another tab changed it.
  lockedOut = status !== 200;
  if (lockedOut) return notify(refusal(content));
  const replaced = !body && view?.question && view.question.number !== content.question?.number;
  const missed = wasLate || (replaced && content.last_outcome !== "answered" && content.question);
  const closed = !body && view?.module && content.module && view.module.stage !== content.module.stage;
  notify("");
  show(content, wasLate);
  if (closed) notify(phrase("module_closed"));
  if (missed) notify(phrase(view.question ? "moved_on" : "too_late"));
}

function refusal({ reason, at, detail }) {
  if (!view?.test.wording[reason]) return detail;
  const style = { dateStyle: "long", timeStyle: "short" };
  return phrase(reason, { time: new Date(at).toLocaleString(view.test.language, style) });
}

function sendBack() {
  touched = false;
  keepInTab(view.question.number, control.answer(), false);
  notify(control.refused?.() ?? phrase("not_accepted"));
}

function show(next, wasLate) {
  const previous = view;
  view = next;
  if (!previous) {
    useLanguage(view.test);
    drawStart(view.test);
  }
  for (const state of STATES) byId(state).hidden = state !== view.state;
  setClocks(view);
  drawClocks();
  // Drawing the same question again would undo what the taker has done.
  if (view.question?.number !== previous?.question?.number) {
    announce("");
    for (const sound of document.querySelectorAll("#instructions audio")) sound.pause();
    if (view.question) showQuestion(view.question, previous?.question);
  }
  if (view.module) {
    for (const sound of document.querySelectorAll("#instructions audio")) sound.pause();
    showModule(view);
  }
  if (view.state === "finished" && previous?.state !== "finished") {
    for (const id of ["passage", "asked"]) byId(id).replaceChildren();
    drawEnd(view, wasLate);
  }
}

function showQuestion(question, previous) {
  const { number } = question;
  const { questions: total, length_varies: varies } = view.test;
  byId("progress").textContent = phrase(varies ? "varying_progress" : "progress", { number, total });
  Object.assign(byId("bar"), { max: total, value: number - 1 });
  control = placeQuestion(question, previous);
  control.start.focus();
  const kept = keptInTab(number);
  touched = Boolean(kept?.answer);
  if (touched) control.restore(kept.answer);
  if (kept?.submitted) submit(kept.answer);
  else if (touched) keepDraft();
}

function keepDraft() {
  keepInTab(view.question.number, control.answer(), false);
  if (view.keeps_drafts) keepOnServer(view.question.number, control.answer());
}

function submit(answer) {
  if (busy) return;
  const { number } = view.question;
  keepInTab(number, answer, true);
  send("taker/answers", { number, answer });
}

function tick() {
  // Asking from a hidden tab would start the next question's clock with nobody there.
  if (drawClocks() > 0 || lockedOut || document.hidden) return;
  if (touched && control.answer()) submit(control.answer());
  else send("taker");
}

byId("start").addEventListener("click", () => send("taker/start", {}));
byId("skip").addEventListener("click", () => submit(null));
byId("asked").addEventListener("input", () => {
  if (busy) return;
  notify("");
  if (view.module) return changeAnswer();
  touched = true;
  keepDraft();
});
// What is on the screen must stay what is being sent.
for (const type of ["click", "beforeinput", "keydown"]) {
  const freeze = (event) => {
    if (!busy || event.key === "Tab" || event.key === "F5" || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
  };
  byId("asked").addEventListener(type, freeze, true);
}
byId("question").addEventListener("submit", (submission) => {
  submission.preventDefault();
  if (view.module) return goOn();
  const problem = control.problem();
  if (problem) notify(problem);
  else submit(control.answer());
});
addEventListener("hashchange", () => location.reload());
ignoreCarriedClicks(() => `${view?.state} ${view?.question?.number} ${reviewScreen()}`);
startReview(send);
loadMediaWith(fetchMedia);
setInterval(tick, 250);
send("taker");
