// What a button or a form does: one thing at a time, with any failure shown and the page renewed.

import { element } from "../common.js";
import { announce, complain, dismiss } from "./feedback.js";
import { refresh } from "./state.js";

/** A listener. If `work` returns text, that is announced. */
export function doing(work) {
  let isBusy = false;
  return async (event) => {
    event.preventDefault();
    if (isBusy) return;
    // Unlike `disabled`, this leaves the focus where it is.
    const control = event.submitter ?? event.currentTarget;
    control.ariaDisabled = isBusy = true;
    dismiss();
    try {
      const outcome = await work();
      if (typeof outcome === "string") announce(outcome);
    } catch (error) {
      complain(error);
    }
    control.ariaDisabled = isBusy = false;
    refresh();
  };
}

/** A button in a table's row. `subject` tells it from those of other rows. */
export function rowButton(label, subject, work, role) {
  const made = element("button", { className: "plain", ariaLabel: `${label}: ${subject}` }, label);
  Object.assign(made, { type: "button", onclick: doing(work) });
  if (role) made.dataset.role = role;
  return made;
}

export const buttons = (...members) => element("div", { className: "row" }, ...members.filter(Boolean));
