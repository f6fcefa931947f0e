// The operator's page: signing in and out, and keeping the panels up to date.

import { byId } from "../common.js";
import { doing } from "./actions.js";
import { forgetKey, keepKey } from "./api.js";
import { choose, refresh } from "./state.js";
import "./panels/access.js";
import "./panels/exposure.js";
import "./panels/extra-time.js";
import { forgetLinks, hasUnsavedLinks } from "./panels/links.js";
import "./panels/lti.js";
import "./panels/open-links.js";
import "./panels/overview.js";
import "./panels/rescore.js";
import "./panels/roster.js";
import "./panels/sessions.js";
import "./panels/settings.js";

const REFRESH_MS = 5000;

byId("sign-in").onsubmit = doing(() => {
  keepKey(byId("key").value);
  byId("key").value = "";
});

byId("sign-out").onclick = () => {
  if (hasUnsavedLinks() && !confirm("Some new links were not saved, and will be lost. Sign out?")) return;
  forgetLinks();
  forgetKey();
  location.reload();
};

byId("design").onchange = () => {
  choose(byId("design").value);
  refresh();
};

addEventListener("beforeunload", (event) => hasUnsavedLinks() && event.preventDefault());

// Each wait begins after the last reply, so a slow server is not sent more and more.
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resume) => {
    document.onvisibilitychange = resume;
    setTimeout(resume, REFRESH_MS);
  });
}
