import { ask } from "./live.js";
import { markStale } from "./panels.js";

const REFRESH_MS = 4000;

// It asks again and again instead of following events: ten streams would block the browser.
setInterval(() => {
  if (!document.hidden) markStale((panel) => panel.closest("section").querySelector("[data-live]"));
}, REFRESH_MS);

document.addEventListener("click", async ({ target }) => {
  const { preset } = target.dataset;
  if (!preset) return;
  const query = new URLSearchParams({ preset });
  const overrides = document.getElementById("overrides").value.trim();
  for (const override of overrides.split(/\s+(?=[^\s=]+=)/).filter(Boolean)) query.append("set", override);
  target.disabled = true;
  try {
    await ask(`/api/sweeps?${query}`, { method: "POST" });
    location.reload();
  } catch (error) {
    const problem = target.closest("section").querySelector("[role=alert]");
    problem.textContent = error.message;
    problem.hidden = target.disabled = false;
  }
});
