// The control for typing a number or a short text.

import { element } from "../common.js";
import { phrase } from "./wording.js";

export function entry({ kind }) {
  // A numeric keypad may lack the minus sign and the slash, and a spelling checker would give hints.
  const input = element("input", { type: "text", maxLength: 200, autocapitalize: "off", spellcheck: false });
  input.setAttribute("autocorrect", "off");
  input.dir = kind === "number" ? "ltr" : "auto";
  const label = element("label", {}, phrase("your_answer"), input);
  const answer = () => input.value.trim() || null;
  input.addEventListener("input", () => (input.ariaInvalid = null));
  return {
    node: element("div", { className: "entry", role: "group" }, label),
    hint: kind === "number" && phrase("number_hint"),
    answer,
    restore: (text) => (input.value = text),
    problem: () => !answer() && phrase("type_first"),
    refused() {
      input.ariaInvalid = true;
      input.focus();
      return phrase(kind === "number" ? "not_a_number" : "not_accepted");
    },
  };
}
