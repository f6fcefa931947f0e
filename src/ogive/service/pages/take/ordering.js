// The control for putting options in order, with buttons rather than by dragging.

import { element } from "../common.js";
import { announce } from "./notices.js";
import { labelledBy, prose } from "./prose.js";
import { phrase } from "./wording.js";

export function ordering({ options, format }) {
  const list = element("ol", { role: "list" });
  const [up, down] = ["move_up", "move_down"].map((name) => element("span", { hidden: true }, phrase(name)));

  function arrange(order) {
    list.replaceChildren(...order);
    order.forEach((row, at) => {
      // A disabled button would lose the focus.
      const [earlier, later] = row.querySelectorAll(":scope > button");
      earlier.ariaDisabled = at === 0;
      later.ariaDisabled = at === order.length - 1;
    });
  }

  function move(button, step) {
    const order = [...list.children];
    const from = order.indexOf(button.parentElement);
    if (!order[from + step]) return;
    [order[from], order[from + step]] = [order[from + step], order[from]];
    arrange(order);
    button.focus();
    announce(phrase("moved", { number: from + step + 1, total: order.length }));
    list.dispatchEvent(new Event("input", { bubbles: true }));
  }

  const rows = options.map((content) => {
    const text = prose(content, format);
    const buttons = [["↑", up, -1], ["↓", down, 1]].map(([arrow, label, step]) => {
      const button = element("button", { type: "button", className: "plain" }, arrow);
      button.addEventListener("click", () => move(button, step));
      return labelledBy(button, label, text);
    });
    return element("li", {}, text, ...buttons);
  });
  arrange(rows);
  return {
    node: element("div", { className: "order", role: "group" }, list, up, down),
    hint: phrase("order_hint"),
    answer: () => [...list.children].map((row) => rows.indexOf(row) + 1),
    restore: (order) => arrange(order.map((position) => rows[position - 1])),
    problem: () => false,
  };
}
