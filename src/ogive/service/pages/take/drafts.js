// Keeping an answer that the server has not yet recorded: in this tab, for a reload, and under a
// time limit on the server too, where it counts if time runs out.

import { request } from "../common.js";
import { isTemporary, token } from "./connection.js";

let unsent;
let sending = false;

/** `submitted` is whether the taker has confirmed it. */
export function keepInTab(number, answer, submitted) {
  // The tab's history entry survives a reload, and works where storage is switched off.
  history.replaceState({ token, number, answer, submitted }, "");
}

export const keptInTab = (number) =>
  history.state?.token === token && history.state.number === number ? history.state : null;

/** One at a time and only the latest, so that an older draft never replaces a newer one. */
export async function keepOnServer(number, answer) {
  unsent = { number, answer };
  if (sending) return;
  sending = true;
  while (unsent) {
    const draft = unsent;
    const response = await request(token, "taker/draft", draft, 15000).catch(() => null);
    const arrived = response && !isTemporary(response.status) && response.status !== 403;
    if (arrived && unsent === draft) unsent = null;
    await new Promise((resume) => setTimeout(resume, arrived ? 200 : 1000));
  }
  sending = false;
}
