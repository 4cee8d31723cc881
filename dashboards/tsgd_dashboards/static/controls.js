// A sweep's buttons and forms.
import { ask } from "./live.js";

const { api } = document.getElementById("sweep").dataset;
const problem = document.querySelector("#change [role=alert]");

export function showControls({ state, runs, code, finished_at: ended, is_stranded: stranded }) {
  const offered = {
    pause: !ended && state !== "paused",
    resume: state === "paused",
    cancel: !ended,
    retry: runs.failed + runs.cancelled > 0,
    rerun: stranded || (ended && code.length > 0),
  };
  for (const button of document.querySelectorAll(".controls [data-action]")) {
    button.hidden = !offered[button.dataset.action];
  }
}

async function act(button, path, options, then = () => {}) {
  button.disabled = true;
  try {
    await then(await ask(api + path, options));
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
    document.getElementById("change").togglePopover(true);
  }
  button.disabled = false;
}

// More seeds or values can mean other figures and controls.
const reload = () => location.reload();
const AFTER = {
  extend: reload,
  rerun: async (reply) => location.assign(`/sweeps/${(await reply.json()).id}`),
};

document.addEventListener("click", ({ target }) => {
  const { action, body, confirm: question } = target.dataset;
  if (action && (!question || confirm(question))) {
    act(target, `/${action}`, { method: "POST", body }, AFTER[action]);
  } else if (target.id === "delete" && confirm("Delete this sweep and all its results?")) {
    act(target, "", { method: "DELETE" }, () => location.assign("/"));
  }
});

document.querySelector(".controls")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const { more, priority, max_hours: hours } = event.target.elements;
  if (more) return act(event.submitter, "/extend", { method: "POST", body: more.value }, reload);
  const body = JSON.stringify({ priority: priority.value, max_hours: hours.value || null });
  const headers = { "Content-Type": "application/json" };
  return act(event.submitter, "", { method: "PATCH", headers, body }, reload);
});
