// The steps of a launch that only the browser can take. A page names its own in `data-task`.

import { element, randomKey } from "./common.js";

/** Canvas's mobile apps offer their storage, and then never reply. */
const PATIENCE_MS = 2000;

const platform = window.parent === window ? window.opener : window.parent;

/** Resolves to the reply of the platform's storage, or to nothing. */
function askStorage({ frame, origin, key }, subject, more) {
  return new Promise((resolve) => {
    const id = randomKey();
    addEventListener("message", ({ origin: sender, data }) => {
      const isReply = sender === origin && data?.message_id === id && data.subject === `${subject}.response`;
      if (isReply) resolve(data.error ? null : data);
    });
    setTimeout(resolve, PATIENCE_MS);
    const target = frame === "_parent" ? platform : platform.frames[frame];
    target.postMessage({ subject, message_id: id, key, ...more }, origin);
  }).catch(() => null); // There is no such frame.
}

function post(action, fields) {
  const inputs = Object.entries(fields).map(([name, value]) => element("input", { type: "hidden", name, value }));
  document.body.appendChild(element("form", { method: "post", action }, ...inputs)).submit();
}

const TASKS = {
  async store(_, values) {
    const reply = await askStorage(values, "lti.put_data", { value: values.value });
    location.replace(reply ? values.stored : values.failed);
  },

  async prove(notice, values) {
    const launch = { state: values.state, id_token: values.id_token };
    const proof = (await askStorage(values, "lti.get_data"))?.value;
    if (!proof) return post("launch", { ...launch, no_proof: "1" });
    try {
      const headers = { Authorization: `Bearer ${proof}` };
      const response = await fetch("launch", { method: "POST", headers, body: new URLSearchParams(launch) });
      if (response.ok) return post("visit", await response.json());
      const refusal = new DOMParser().parseFromString(await response.text(), "text/html");
      document.querySelector("main").replaceChildren(...refusal.querySelector("main").children);
    } catch {
      notice.textContent = "The server cannot be reached. Go back to your course, and open the activity again.";
    }
  },

  submit: (form) => form.submit(),

  close: () => platform?.postMessage({ subject: "org.imsglobal.lti.close" }, "*"),
};

const named = document.querySelector("[data-task]");
if (named) TASKS[named.dataset.task](named, JSON.parse(named.dataset.values ?? "{}"));
