// Links that anyone may follow.

import { byId, element } from "../../common.js";
import { buttons, doing, rowButton } from "../actions.js";
import { address, ask, create } from "../api.js";
import { copy } from "../files.js";
import { time, withNotes } from "../format.js";
import { addPanel, refresh, state } from "../state.js";
import { Table } from "../table.js";

/** The server keeps no link itself, so only those made since the page was loaded can be shown. */
const urls = new Map();

function cells({ id, url, sessions, max_sessions: most, created_at: made, closed_at: closed }) {
  const close = () => confirm("Close this link? It cannot be opened again.") && ask("DELETE", `open-links/${id}`);
  const subject = `the open link of ${time(made)}`;
  return [
    url ? withNotes(element("a", { href: url, target: "_blank" }, url), "Copy it now: it is not shown again.") : id,
    `${sessions} of ${most}`,
    time(made),
    closed ? `closed ${time(closed)}` : buttons(url && rowButton("Copy", subject, () => copy(url)), rowButton("Close", subject, close)),
  ];
}

const table = new Table(byId("open-links"), ["Link", "Visitors", "Made", "State"], cells, { most: 10 });

addPanel({
  reset: () => table.clear(),
  show: (design) => (byId("open-link-panel").hidden = Boolean(design.no_page_because)),
  async load({ name }) {
    if (!byId("open-link-panel").open || state.me.role === "read") return null;
    const links = await ask("GET", address("open-links", { design: name }));
    return () => table.show(links.map((link) => ({ ...link, url: urls.get(link.id) })));
  },
});

byId("open-link-panel").ontoggle = refresh;
byId("open-link").onsubmit = doing(async () => {
  const asked = { design: state.design.name, max_sessions: byId("max-sessions").valueAsNumber };
  const { id, url } = await create("open-links", asked);
  urls.set(id, url);
});
