// The taker's page. It keeps nothing: the server says what to show, and keeps the time.

import { byId, cell, element, request } from "./common.js";

const STATES = ["waiting", "running", "finished"];
const WARNING_SECONDS = [10, 60];
const RIGHT_TO_LEFT = /^\P{L}*[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

// Mail programs and people add punctuation to the end of a link.
const token = location.hash.match(/[0-9a-f]+/)?.[0] ?? "";

let view;
let receivedAt;
let busy = false;
let refused = false;

const directionOf = (text) => (RIGHT_TO_LEFT.test(text) ? "rtl" : "ltr");
const chosenOption = () => Number(new FormData(byId("question")).get("option")) || null;

function phrase(name, values = {}) {
  return view.test.wording[name].replace(/\{(\w+)\}/g, (whole, key) => values[key] ?? whole);
}

function clock(seconds) {
  const whole = Math.ceil(Math.max(seconds, 0));
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const padded = parts.slice(whole < 3600 ? 1 : 0).map((part) => String(part).padStart(2, "0"));
  return padded.join(":").replace(/^0/, "");
}

function notify(text) {
  if (byId("notice").textContent !== text) byId("notice").textContent = text;
  if (text) byId("notice").scrollIntoView({ block: "nearest" });
}

/** Sends until the server replies. That is safe, because a resent answer changes nothing. */
async function deliver(path, body) {
  for (let pause = 250; ; pause = Math.min(2 * pause, 4000)) {
    try {
      const response = await request(token, path, body, 15000);
      if (response.status < 500 && ![408, 429].includes(response.status)) {
        return { status: response.status, content: await response.json() };
      }
    } catch {
      // The connection is down, or something on the way answered in the server's place.
    }
    notify(view ? phrase("offline") : "No connection. Trying again.");
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

function setBusy(now) {
  busy = now;
  for (const state of STATES) byId(state).setAttribute("aria-busy", now);
}

async function send(path, body) {
  if (busy) return;
  setBusy(true);
  let { status, content } = await deliver(path, body);
  const tooLate = status === 409;
  if (tooLate) ({ status, content } = await deliver("taker"));
  setBusy(false);
  refused = status !== 200;
  if (refused) return notify(content.detail);
  const replaced = !body && view?.question && view.question.number !== content.question?.number;
  show(content);
  notify((tooLate || replaced) && !view.time_up ? phrase("moved_on") : "");
}

function show(next) {
  const previous = view;
  [view, receivedAt] = [next, Date.now()];
  if (!previous) showTest(view.test);
  for (const state of STATES) byId(state).hidden = state !== view.state;
  // Drawing the same question again would undo the taker's choice.
  if (view.question && view.question.number !== previous?.question?.number) {
    showQuestion(view.question, view.test);
  }
  if (view.state === "finished" && previous?.state !== "finished") showEnd(view.result);
  tick();
}

function showTest(test) {
  const page = document.documentElement;
  page.lang = test.language;
  page.dir = test.direction === "auto" ? directionOf(test.wording.next) : test.direction;
  document.title = byId("title").textContent = test.title;
  for (const node of document.querySelectorAll("[data-phrase]")) {
    node.textContent = phrase(node.dataset.phrase);
  }
  byId("instructions").textContent = test.instructions;
  byId("instructions").hidden = !test.instructions;
  byId("skip").hidden = !test.allow_skip;
  const facts = [
    phrase(test.length_varies ? "varying_length" : "length", { total: test.questions }),
    test.seconds && phrase("time_limit", { time: clock(test.seconds) }),
    test.item_seconds && phrase("item_time_limit", { time: clock(test.item_seconds) }),
    phrase("no_return"),
  ];
  byId("facts").append(...facts.filter(Boolean).map((fact) => element("li", {}, fact)));
}

function showQuestion({ number, passage, text, options }, test) {
  const place = { number, total: test.questions };
  byId("progress").textContent = phrase(test.length_varies ? "varying_progress" : "progress", place);
  Object.assign(byId("bar"), { max: test.questions, value: number - 1 });
  const isNewPassage = passage && passage !== byId("passage").textContent;
  Object.assign(byId("passage"), { textContent: passage, hidden: !passage });
  Object.assign(byId("text"), { textContent: text, dir: "auto" });
  byId("options").dir = /\p{L}/u.test(text) ? directionOf(text) : document.documentElement.dir;
  byId("options").replaceChildren(
    ...options.map((option, at) => {
      const radio = element("input", { type: "radio", name: "option", value: at + 1 });
      return element("label", {}, radio, element("span", { dir: "auto", className: "prose" }, option));
    }),
  );
  scrollTo(0, 0);
  byId(isNewPassage ? "passage" : "text").focus();
}

function showEnd(result) {
  byId("farewell").textContent = phrase(view.time_up ? "time_up" : "finished");
  byId("decision").hidden = !result?.decision;
  byId("lacking").hidden = !result?.lacking;
  byId("scores").hidden = !result?.traits.length;
  if (result?.decision) {
    byId("decision").append(`${phrase("decision")}: `, element("strong", {}, result.decision));
  }
  if (result?.lacking) byId("lacking").textContent = phrase(result.lacking);
  if (result?.traits.length) showScores(result.traits);
  byId("farewell").focus();
}

function showScores(traits) {
  const has = (column) => traits.some((row) => row[column] !== null);
  const columns = ["score", ...["error", "percentile"].filter(has)];
  // As many decimals as give the standard error two figures.
  const decimals = Math.min(3, Math.max(0, 1 - Math.floor(Math.log10(traits[0].error || 0.5))));
  const figure = (value, column) => {
    if (value === null) return "–";
    if (column === "percentile") return String(Math.min(99, Math.max(1, Math.round(value))));
    return Number(value.toFixed(decimals)).toFixed(decimals);
  };
  const row = (first, cells) => element("tr", {}, ...(has("trait") ? [first] : []), ...cells);
  const headings = columns.map((column) => element("th", { scope: "col" }, phrase(column)));
  const rows = traits.map((scores) => {
    const cells = columns.map((column) => cell(element("bdi", {}, figure(scores[column], column))));
    return row(element("th", { scope: "row" }, scores.trait), cells);
  });
  byId("scores").append(element("thead", {}, row(cell(), headings)), element("tbody", {}, ...rows));
}

function answer(option) {
  send("taker/answers", { number: view.question.number, option });
}

function tick() {
  if (refused || view?.state !== "running") return;
  const elapsed = (Date.now() - receivedAt) / 1000;
  const clocks = [["item_time_left", view.item_seconds_left], ["time_left", view.seconds_left]]
    .filter(([, seconds]) => seconds !== null)
    .map(([name, seconds]) => ({ name, left: seconds - elapsed }));
  const wording = ({ name, left }) => phrase(name, { time: clock(left) });
  byId("clocks").replaceChildren(
    ...clocks.map((one) => element("span", { className: one.left <= 10 ? "soon" : "" }, wording(one))),
  );
  const [first] = clocks.sort((one, other) => one.left - other.left);
  if (!first) return;
  if (WARNING_SECONDS.includes(Math.ceil(first.left))) {
    if (byId("spoken").textContent !== wording(first)) byId("spoken").textContent = wording(first);
  }
  // An option that was picked but not sent goes in just before the time is up.
  if (first.left <= 1 && chosenOption()) answer(chosenOption());
  else if (first.left <= 0) send("taker");
}

byId("start").addEventListener("click", () => send("taker/start", {}));
byId("skip").addEventListener("click", (click) => {
  // The second click of a double click would land on the next question.
  if (click.detail < 2) answer(null);
});
byId("options").addEventListener("click", (click) => busy && click.preventDefault());
byId("options").addEventListener("change", () => notify(""));
byId("question").addEventListener("submit", (submission) => {
  submission.preventDefault();
  if (chosenOption()) answer(chosenOption());
  else notify(phrase("choose"));
});
addEventListener("hashchange", () => location.reload());
setInterval(tick, 250);
send("taker");
