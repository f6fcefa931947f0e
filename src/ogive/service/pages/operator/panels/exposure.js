// How often each item was shown.

import { byId, element } from "../../common.js";
import { ask, ofDesign } from "../api.js";
import { count, flag, isolated, percent, withNotes } from "../format.js";
import { addPanel } from "../state.js";
import { Table } from "../table.js";

function cells({ item, count: shown, rate, over_cap: isOver, in_bank: isInBank }) {
  const bar = element("progress", { value: rate, ariaHidden: "true" });
  const name = withNotes(isolated(item), !isInBank && "no longer in the bank");
  return [name, shown, withNotes(percent(rate), isOver && flag("over the cap")), bar];
}

const table = new Table(byId("exposure"), ["Item", "Shown", "Rate", "Share"], cells, { most: 10, narrow: true });

function draw({ tests, max_rate: cap, max_count: most, unused, items }) {
  const over = items.filter((item) => item.over_cap).length;
  const capped = cap ? ` The cap of ${percent(cap)} allows ${count(most, "use")} of each, and ${count(over, "item is", "items are")} over it.` : "";
  byId("exposure-about").textContent =
    `Tests counted: ${tests}. Items used: ${items.length}. Never used: ${unused}.${capped}`;
  table.show(items);
}

addPanel({
  reset() {
    byId("exposure-about").textContent = "";
    table.clear();
  },
  async load(design) {
    const exposure = await ask("GET", ofDesign(design, "exposure"));
    return () => draw(exposure);
  },
});
