// Telling the taker something, on the screen or through a screen reader.

import { byId } from "../common.js";

function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export const notify = (text) => write("notice", text);

export const announce = (text) => write("spoken", text);
