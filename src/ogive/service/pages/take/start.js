// The page's language, and what it says before the test starts.

import { byId, element } from "../common.js";
import { directionOf } from "./direction.js";
import { prose } from "./prose.js";
import { duration, phrase, useWording } from "./wording.js";

export function useLanguage(test) {
  const page = document.documentElement;
  useWording(test.wording);
  page.lang = test.language;
  page.dir = test.direction === "auto" ? directionOf(test.wording.next) : test.direction;
}

export function drawStart(test) {
  document.title = byId("title").textContent = test.title;
  byId("title").dir = directionOf(test.title);
  for (const node of document.querySelectorAll("[data-phrase]")) {
    node.textContent = phrase(node.dataset.phrase);
  }
  byId("instructions").replaceChildren(prose(test.instructions, test.format));
  byId("instructions").hidden = !test.instructions;
  byId("skip").hidden = !test.allow_skip;
  const facts = [
    phrase(test.length_varies ? "varying_length" : "length", { total: test.questions }),
    test.seconds && phrase("time_limit", { time: duration(test.seconds) }),
    test.item_seconds && phrase("item_time_limit", { time: duration(test.item_seconds) }),
    test.parts > 1 && phrase("parts", { total: test.parts }),
    test.parts_are_timed && phrase("parts_are_timed"),
    phrase(test.parts ? "may_return" : "no_return"),
  ];
  byId("facts").append(...facts.filter(Boolean).map((fact) => element("li", {}, fact)));
}
