// Named keys, and the log of what was done.

import { byId, element } from "../../common.js";
import { buttons, doing, rowButton } from "../actions.js";
import { address, ask, create } from "../api.js";
import { copy } from "../files.js";
import { time, withNotes, words } from "../format.js";
import { addPanel, refresh, state } from "../state.js";
import { Table } from "../table.js";

const LOG_STEP = 20;

/** The keys that were made since the page was loaded. */
const secrets = new Map();
/** Entries of the log by number. They never change, so those that were fetched are kept. */
const entries = new Map();

function keyCells({ name, role, secret, created_at: made, revoked_at: revoked }) {
  const revoke = () => confirm(`Revoke the key of ${name}?`) && ask("DELETE", `keys/${encodeURIComponent(name)}`);
  const isShown = secret && !revoked;
  return [
    withNotes(name, isShown && element("code", {}, secret), isShown && "Copy it now: it is not shown again."),
    role,
    time(made),
    revoked ? `revoked ${time(revoked)}` : buttons(secret && rowButton("Copy", name, () => copy(secret)), rowButton("Revoke", name, revoke)),
  ];
}

const keys = new Table(byId("keys"), ["Key", "Role", "Made", "State"], keyCells);
const log = new Table(byId("log"), ["When", "Who", "Did", "To"], ({ at, actor, action, design, subject, detail }) => [
  time(at),
  actor,
  words(action),
  [design, subject, detail].filter(Boolean).join(" · "),
]);

function addEntries(page) {
  const isJoined = page.entries.some(({ number }) => entries.has(number));
  if (page.isNewest && !isJoined) entries.clear(); // Or else there might be a gap that did not show.
  if (!page.isNewest || !isJoined) byId("more-log").hidden = !page.next;
  for (const entry of page.entries) entries.set(entry.number, entry);
  log.show([...entries.values()].sort((one, other) => other.number - one.number));
}

const readLog = (before) => ask("GET", address("audit", { limit: LOG_STEP, before }));

addPanel({
  async load() {
    if (!byId("access").open || state.me.role !== "administer") return null;
    const [listed, newest] = await Promise.all([ask("GET", "keys"), readLog()]);
    return () => {
      keys.show(listed.map((key) => ({ ...key, secret: secrets.get(key.name) })));
      addEntries({ ...newest, isNewest: true });
    };
  },
});

byId("access").ontoggle = refresh;
byId("more-log").onclick = doing(async () => addEntries(await readLog(Math.min(...entries.keys()))));
byId("new-key").onsubmit = doing(async () => {
  const { name, key } = await create("keys", { name: byId("key-name").value.trim(), role: byId("key-role").value });
  secrets.set(name, key);
  byId("key-name").value = "";
});
