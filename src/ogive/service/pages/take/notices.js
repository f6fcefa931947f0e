// Telling the taker something, on the screen or through a screen reader.

import { byId } from "../common.js";

const GAP = 16;

function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function notify(text) {
  write("notice", text);
  if (!text) return;
  // The notice sticks to the foot of the screen, where the button that was just pressed may be.
  const { top } = byId("notice").getBoundingClientRect();
  for (const buttons of document.querySelectorAll(".actions")) {
    const box = buttons.getBoundingClientRect();
    if (box.top < innerHeight && box.bottom > top) scrollBy(0, box.bottom - top + GAP);
  }
}

export const announce = (text) => write("spoken", text);
