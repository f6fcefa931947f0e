// Showing a question's wording. Plain text stays text, and HTML comes cleaned from the server.

import { element } from "../common.js";
import { directionOf, hasWords, wordsIn } from "./direction.js";
import { asLine } from "./formulas.js";

let addressOf;

/** `load` takes a file's name, and resolves to an address at which it can be shown. */
export function loadMediaWith(load) {
  addressOf = load;
}

export function prose(content, format) {
  const made = element("div", { className: format === "markdown" ? "markup" : "prose" });
  made.append(format === "markdown" ? parsed(content) : content);
  for (const block of [made, ...made.querySelectorAll("p:not([dir])")]) {
    const words = wordsIn(block);
    if (block === made || hasWords(words)) block.dir = directionOf(words);
  }
  return made;
}

function parsed(html) {
  // Nothing loads inside a template, so the files can be fetched with the taker's token instead.
  const { content } = element("template", { innerHTML: html });
  for (const node of content.querySelectorAll("[src^='media/']")) {
    const name = node.getAttribute("src");
    node.removeAttribute("src");
    addressOf(name).then((address) => {
      node.src = address;
      node.closest("audio")?.load();
    });
  }
  for (const formula of content.querySelectorAll("math")) {
    formula.setAttribute("aria-label", asLine(formula));
    reachableIfScrolling(formula);
  }
  for (const wide of content.querySelectorAll("table, pre, math[display=block]")) {
    const frame = element("div", { className: "wide" });
    wide.replaceWith(frame);
    frame.append(wide);
    reachableIfScrolling(frame);
  }
  return content;
}

/** Lets a keyboard scroll the box, without adding a stop where there is nothing to scroll. */
export function reachableIfScrolling(box) {
  const observer = new ResizeObserver(() => {
    const isTall = box.localName !== "math" && box.scrollHeight > box.clientHeight;
    const scrolls = isTall || box.scrollWidth > box.clientWidth + 1;
    if (scrolls || box.hasAttribute("tabindex")) box.tabIndex = scrolls ? 0 : -1;
  });
  for (const node of [box, ...box.children]) observer.observe(node);
}

/** What a screen reader says for a piece of wording. */
export function spoken(node) {
  const label = node.getAttribute?.("aria-label") ?? node.getAttribute?.("alt");
  return label ?? node.data ?? [...node.childNodes].map(spoken).join("");
}

let named = 0;

/** The node's id, for another to be labelled by. */
export const idOf = (node) => (node.id ||= `part${++named}`);

export function labelledBy(node, ...labels) {
  node.setAttribute("aria-labelledby", labels.map(idOf).join(" "));
  return node;
}
