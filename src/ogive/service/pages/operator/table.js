// A table that is redrawn only when its data change, and never hides rows without saying so.

import { element } from "../common.js";

export class Table {
  #things = [];
  #drawn;
  #showsAll = false;

  /** `cells(thing)` gives a row. At first only `most` are shown. A `narrow` one fits a phone. */
  constructor(container, headings, cells, { most = Infinity, narrow = false } = {}) {
    Object.assign(this, { container, headings, cells, most, narrow });
  }

  clear() {
    this.#showsAll = false;
    this.show([]);
  }

  show(things) {
    const shown = this.#showsAll ? things : things.slice(0, this.most);
    const drawn = JSON.stringify([shown, things.length]);
    this.#things = things;
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    const restoreFocus = this.#rememberFocus();
    this.container.replaceChildren(...(things.length ? [this.#table(shown), this.#footer(shown)] : []));
    restoreFocus();
  }

  #table(shown) {
    const head = element("tr", {}, ...this.headings.map((heading) => element("th", {}, heading)));
    const body = element("tbody", {}, ...shown.map((thing) => this.#row(thing)));
    return element("table", { className: this.narrow ? "" : "wide" }, element("thead", {}, head), body);
  }

  #row(thing) {
    const row = element("tr");
    row.dataset.key = thing.id ?? thing.name ?? "";
    for (const [at, content] of this.cells(thing).entries()) {
      const cell = element("td", {}, ...[content].flat());
      if (!cell.querySelector("button")) cell.dataset.label = this.headings[at];
      cell.normalize();
      row.append(cell);
    }
    return row;
  }

  #footer(shown) {
    const total = this.#things.length;
    if (total <= this.most) return "";
    const label = this.#showsAll ? "Show fewer" : "Show all";
    const toggle = element("button", { type: "button", className: "plain" }, label);
    toggle.onclick = () => {
      this.#showsAll = !this.#showsAll;
      this.show(this.#things);
    };
    const about = element("span", { className: "quiet" }, `Showing ${shown.length} of ${total}.`);
    const footer = element("div", { className: "row" }, about, toggle);
    footer.dataset.key = "footer";
    return footer;
  }

  /** The focus goes back to the same button; if that is gone, to its row; or else to the heading. */
  #rememberFocus() {
    const focused = document.activeElement;
    if (!this.container.contains(focused)) return () => {};
    const { key } = focused.closest("[data-key]").dataset;
    return () => {
      const row = [...this.container.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
      const controls = [...(row?.querySelectorAll("button, a") ?? [])].filter((each) => each.offsetParent);
      const same = controls.find((each) => each.textContent === focused.textContent);
      const heading = this.container.closest(".card").querySelector("summary, h2");
      (same ?? controls[0] ?? heading).focus({ preventScroll: true });
    };
  }
}
