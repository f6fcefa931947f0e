// Draws the questions of a preview with the code of the taker's page.

import { byId, element } from "./common.js";
import { loadMediaWith, prose } from "./take/prose.js";
import { drawPassage, drawQuestion } from "./take/question.js";
import { useLanguage } from "./take/start.js";

const { test, instructions, questions, media } = JSON.parse(byId("content").textContent);
useLanguage(test);
loadMediaWith(async (name) => media[name]);

// The first card is for the instructions. None is a form: with thousands, Chromium hangs.
document.querySelectorAll("section > .card").forEach((card, at) => {
  const { lang, dir } = document.documentElement;
  Object.assign(card, { lang, dir, hidden: !(at ? questions[at] : instructions) });
  if (!at) card.append(prose(instructions, test.format));
  if (!questions[at]) return;
  const [passage, asked] = [element("div", { className: "passage" }), element("div")];
  card.append(passage, asked);
  drawPassage(passage, questions[at]);
  drawQuestion(asked, questions[at]);
});
