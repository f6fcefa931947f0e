// Which way a text runs. Browsers go by its first letter, which may belong to a foreign word.

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

/** By most of its words, leaning to the page's direction. Bare numbers run left to right. */
export function directionOf(text) {
  const words = text.match(/[\p{L}\p{M}]+/gu) ?? [];
  const share = words.filter((word) => RIGHT_TO_LEFT.test(word)).length / words.length;
  return share >= (document.documentElement.dir === "rtl" ? 0.1 : 0.5) ? "rtl" : "ltr";
}

export const hasWords = (text) => /\p{L}/u.test(text);

/** A node's text without its formulas, whose letters say nothing of its language. */
export function wordsIn(node) {
  if (node.nodeName === "math") return " ";
  return node.nodeType === Node.TEXT_NODE ? node.data : [...node.childNodes].map(wordsIn).join("");
}
