// The controls for choosing one option, or several.

import { element } from "../common.js";
import { idOf, prose } from "./prose.js";
import { phrase } from "./wording.js";

export function choices({ kind, options, format, max_choices: count }) {
  const several = kind === "multiple";
  const node = element("div", { className: "options", role: several ? "group" : "radiogroup" });
  const inputs = options.map(() => element("input", { type: several ? "checkbox" : "radio", name: idOf(node) }));
  node.append(...options.map((text, at) => element("label", {}, inputs[at], prose(text, format))));
  const answer = () => {
    const chosen = inputs.flatMap((input, at) => (input.checked ? [at + 1] : []));
    return chosen.length ? chosen : null;
  };
  return {
    node,
    hint: several && phrase(count && count < options.length ? "choose_up_to" : "choose_all", { count }),
    answer,
    restore: (chosen) => chosen.forEach((position) => (inputs[position - 1].checked = true)),
    problem() {
      if (!answer()) return phrase("choose");
      return count && answer().length > count && phrase("too_many", { count });
    },
  };
}
