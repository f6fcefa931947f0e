// Learning platforms: the grades that have not reached them, and their registration.

import { byId, element } from "../../common.js";
import { buttons, doing, rowButton } from "../actions.js";
import { ask, create } from "../api.js";
import { copy } from "../files.js";
import { count, flag, person, time, withNotes, words } from "../format.js";
import { addPanel, refresh, state } from "../state.js";
import { Table } from "../table.js";

async function resend(session) {
  const { queued } = await ask("POST", "lti/grades/resend", { session });
  return `${count(queued, "grade")} will be sent again.`;
}

const grades = new Table(
  byId("lti-grades"),
  ["Examinee", "Activity", "Result", "State", "Action"],
  (grade) => [
    person(grade),
    withNotes(grade.activity, grade.design),
    time(grade.graded_at),
    withNotes(grade.state === "refused" ? flag(grade.state) : grade.state, grade.detail),
    buttons(rowButton("Send again", grade.examinee, () => resend(grade.id), "proctor")),
  ],
  { most: 10 },
);

function platformCells(platform) {
  const { id, issuer, client_id: client, in_file: inFile } = platform;
  const edit = (label, setting) =>
    rowButton(label, issuer, () => {
      const typed = prompt(`${label}, with spaces between them`, platform[setting].join(" "));
      return typed !== null && ask("PATCH", `lti/platforms/${id}`, { [setting]: typed.match(/\S+/g) ?? [] });
    });
  const remove = () => confirm(`Remove ${issuer}? It can then launch no tests.`) && ask("DELETE", `lti/platforms/${id}`);
  return [
    withNotes(issuer, `client id ${client}`),
    platform.deployment_ids.join(", ") || "that of the first launch",
    platform.origins.join(", "),
    inFile ? "in the settings file" : buttons(edit("Deployments", "deployment_ids"), edit("Addresses", "origins"), rowButton("Remove", issuer, remove)),
  ];
}

const platforms = new Table(byId("lti-platforms"), ["Platform", "Deployments", "Addresses", "Change"], platformCells);

addPanel({
  show: () => (byId("lti-panel").hidden = !state.me.lti),
  async load() {
    if (!state.me.lti) return null;
    const wantsPlatforms = byId("lti-panel").open && state.me.role === "administer";
    const [queue, registered] = await Promise.all([ask("GET", "lti/grades"), wantsPlatforms ? ask("GET", "lti/platforms") : []]);
    return () => {
      const { waiting = 0, refused = 0 } = queue.counts;
      const counts = Object.entries(queue.counts).map(([name, number]) => `${words(name)}: ${number}`);
      const listed = queue.next ? ` The newest ${queue.grades.length} that are waiting or refused are listed.` : "";
      byId("lti-unsent").textContent = waiting + refused ? `${count(waiting + refused, "grade")} not sent` : "";
      byId("lti-counts").textContent = counts.length ? `Grades ${counts.join(", ")}.${listed}` : "No grades yet.";
      byId("lti-resend").hidden = !queue.grades.length;
      grades.show(queue.grades);
      platforms.show(registered);
    };
  },
});

byId("lti-panel").ontoggle = refresh;
byId("lti-resend").onclick = doing(() => resend(null));
byId("lti-invite").onsubmit = doing(async () => {
  const { url, expires_at: expiry } = await create("lti/invitations", { origins: [byId("lti-origin").value] });
  const about = ` It works once, until ${time(expiry)}, and is not shown again. `;
  byId("lti-link").replaceChildren(element("code", {}, url), about, rowButton("Copy", "the registration link", () => copy(url)));
});
byId("lti-rotate").onclick = doing(async () => {
  if (!confirm("Sign with a new key from now on? Platforms fetch it by themselves.")) return null;
  await create("lti/keys");
  return "A new key is in use.";
});
