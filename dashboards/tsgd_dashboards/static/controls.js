// A sweep's buttons and forms.
import { ask } from "./live.js";
import { isChanged, question } from "./question.js";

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
const showAsStored = () => location.assign(location.pathname);
const adjustment = (changes) => ({
  method: "PATCH",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(changes),
});
const AFTER = {
  rerun: async (reply) => location.assign(`/sweeps/${(await reply.json()).id}`),
};

document.addEventListener("click", ({ target }) => {
  const { action, confirm: warning } = target.dataset;
  if (action && (!warning || confirm(warning))) {
    act(target, `/${action}`, { method: "POST" }, AFTER[action]);
  } else if (target.id === "keep") {
    act(target, "", adjustment(question()), showAsStored);
  } else if (target.id === "settle") {
    // It settles the question that the reader sees, so that is stored first.
    const settle = () => act(target, "/settle", { method: "POST" }, showAsStored);
    if (isChanged()) act(target, "", adjustment(question()), settle);
    else settle();
  } else if (target.id === "delete" && confirm("Delete this sweep and all its results?")) {
    act(target, "", { method: "DELETE" }, () => location.assign("/"));
  }
});

document.querySelector(".controls")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const { more, priority, max_hours: hours } = event.target.elements;
  if (more) return act(event.submitter, "/extend", { method: "POST", body: more.value }, reload);
  const changes = { priority: priority.value, max_hours: hours.value || null };
  return act(event.submitter, "", adjustment(changes), reload);
});
