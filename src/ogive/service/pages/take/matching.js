// The control for matching: a menu beside each option.

import { element } from "../common.js";
import { labelledBy, prose, spoken } from "./prose.js";
import { phrase } from "./wording.js";

// A menu holds only a short line of text.
const fitsMenu = (match) => !match.querySelector(":not(p, div)") && match.textContent.length <= 28;

const letter = (at) => (at < 26 ? String.fromCharCode(65 + at) : String(at + 1));

export function matching({ options, matches, format, max_choices: count }) {
  const shown = matches.map((match) => prose(match, format));
  const isListed = !shown.every(fitsMenu);
  const names = shown.map((match, at) => (isListed ? `${letter(at)}: ${spoken(match)}` : match.textContent));
  const listed = shown.map((match, at) => element("li", {}, element("b", {}, letter(at)), match));
  const menus = options.map(() =>
    element("select", {}, ...[phrase("no_match"), ...names].map((name, at) => new Option(name, at))),
  );
  const rows = options.map((content, at) => {
    const text = prose(content, format);
    return element("div", { className: "pairing" }, text, labelledBy(menus[at], text));
  });
  const chosen = () => menus.map((menu) => menu.selectedIndex);
  const isOverused = (match) => chosen().filter((other) => other === match).length > count;
  return {
    node: element("div", { className: "match", role: "group" }, isListed ? element("ul", {}, ...listed) : "", ...rows),
    hint: phrase("match_hint"),
    answer: () => (chosen().some(Boolean) ? chosen() : null),
    restore: (positions) => positions.forEach((position, at) => (menus[at].selectedIndex = position)),
    problem() {
      if (!chosen().every(Boolean)) return phrase("match_first");
      return count && chosen().some(isOverused) && phrase("match_overused", { count });
    },
  };
}
