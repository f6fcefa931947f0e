// The personal links that were made since the page was loaded, kept apart by design.

import { byId, element } from "../../common.js";
import { buttons, doing, rowButton } from "../actions.js";
import { copy, saveTable } from "../files.js";
import { count, person } from "../format.js";
import { addPanel, state } from "../state.js";
import { Table } from "../table.js";

let links = [];
const saved = new Set();

const own = () => links.filter(({ design }) => design === state.design.name);
const markSaved = (some) => some.forEach(({ url }) => saved.add(url));

export const hasUnsavedLinks = () => links.some(({ url }) => !saved.has(url));
export const forgetLinks = () => (links = []);
export const dropLinks = (ids) => (links = links.filter(({ id }) => !ids.includes(id)));

export function addLinks(design, replies) {
  const made = replies.filter(({ url }) => url); // A retry leaves out any that were replaced since.
  const replaced = new Set(made.map(({ id }) => id));
  links = [...made.map((link) => ({ ...link, design })), ...links.filter(({ id }) => !replaced.has(id))];
  show();
  byId("made-title").focus();
  return `Made ${count(made.length, "link")} for ${design}.`;
}

async function copyLinks(some, line) {
  const outcome = await copy(some.map(line).join("\n"));
  markSaved(some);
  return outcome;
}

const table = new Table(byId("links"), ["Examinee", "Link", "Actions"], (link) => [
  person(link),
  element("a", { href: link.url, target: "_blank" }, link.url),
  buttons(rowButton("Copy", link.examinee, () => copyLinks([link], ({ url }) => url))),
], { most: 10 });

function show() {
  byId("made").hidden = !own().length;
  byId("made-title").textContent = `${count(own().length, "new link")} for ${state.design.name}`;
  table.show(own());
}

addPanel({ reset: () => table.clear(), show });

// An apostrophe keeps a spreadsheet from running a pasted name as a formula.
const asText = (name) => name.replace(/^(?=[=+\-@"])/, "'");
byId("copy-links").onclick = doing(() => copyLinks(own(), ({ examinee, url }) => `${asText(examinee)}\t${url}`));

byId("save-links").onclick = doing(async () => {
  const some = own();
  const kept = [...new Set(some.flatMap(({ attributes }) => Object.keys(attributes)))];
  const headings = kept.map((name) => (/^(id|examinee|url)$/i.test(name) ? `roster_${name}` : name));
  const rows = some.map(({ id, examinee, url, attributes }) => [id, examinee, url, ...kept.map((name) => attributes[name])]);
  await saveTable(`${state.design.name}-links`, ["id", "examinee", "url", ...headings], rows);
  markSaved(some);
});
