// Which design is chosen. The menu, every panel and every request take it from here alone.

import { byId } from "../common.js";
import { ask, hasKey } from "./api.js";
import { backgroundFailure } from "./feedback.js";

const CHOSEN = "ogive-design";

const panels = [];
let designs = [];
let latest = 0;

export const state = { design: null, me: null };

/**
 * A panel may have `reset()`, for when another design is chosen; `show(design)`, for what the list
 * of designs says; and `load(design)`, which fetches more and returns a function that draws it.
 */
export const addPanel = (panel) => panels.push(panel);

export function choose(name) {
  const design = designs.find((each) => each.name === name) ?? designs[0];
  const isAnother = design.name !== state.design?.name;
  state.design = design;
  byId("design").value = sessionStorage[CHOSEN] = design.name;
  for (const panel of panels) {
    if (isAnother) panel.reset?.();
    panel.show?.(design);
  }
}

export async function refresh() {
  const own = ++latest;
  try {
    if (hasKey()) await load(() => own === latest);
    if (own === latest && hasKey()) backgroundFailure(null);
  } catch (error) {
    if (own === latest || !hasKey()) backgroundFailure(error);
  }
  if (!hasKey()) state.me = null;
  showView();
}

async function load(isCurrent) {
  const [me, served] = await Promise.all([state.me ?? ask("GET", "me"), ask("GET", "designs")]);
  if (!isCurrent()) return;
  const names = (list) => list.map(({ name }) => name);
  if (String(names(served)) !== String(names(designs))) {
    byId("design").replaceChildren(...names(served).map((name) => new Option(name, name)));
  }
  [state.me, designs] = [me, served];
  byId("me").textContent = `${me.name} (${me.role})`;
  document.body.dataset.as = me.role;
  choose(state.design?.name ?? sessionStorage[CHOSEN]);
  const drawers = await Promise.all(panels.map((panel) => panel.load?.(state.design)));
  if (isCurrent()) for (const draw of drawers) draw?.();
}

export function showView() {
  byId("sign-in").hidden = Boolean(state.me);
  byId("controls").hidden = !state.me;
  if (!state.me) byId("person").hidden = true;
  byId("panels").hidden = !state.me || !byId("person").hidden;
}
