// Telling the operator what happened, in a box that is always on the screen.

import { byId } from "../common.js";

const STATUS_MS = 6000;

let timer;
let fromBackground = "";

function show(notice, status) {
  clearTimeout(timer);
  byId("notice").textContent = notice.replace(/^./, (first) => first.toUpperCase());
  byId("status").textContent = status;
  if (status) timer = setTimeout(dismiss, STATUS_MS);
}

export const dismiss = () => show("", "");
export const announce = (text) => show("", text);
export const complain = (error) => show(error.message, "");

/** A failed refresh is said once, and taken back by the next that works. */
export function backgroundFailure(error) {
  const isShown = fromBackground && fromBackground === byId("notice").textContent;
  if (error && !byId("notice").textContent) {
    complain(error);
    fromBackground = byId("notice").textContent;
  } else if (!error && isShown) {
    dismiss();
  }
}

byId("dismiss").onclick = dismiss;
