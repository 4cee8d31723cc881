// Keeps figures and parts current. A change marks panels stale; only those in view are fetched.
import { ask, refreshPart, showOffline } from "./live.js";
import { startQuestion } from "./question.js";

const RETRY_MS = 2000;
const view = document.getElementById("view");
const panels = [...document.querySelectorAll("[data-part], [data-figure]")];
const stale = new Set(panels);
const inView = new Set();
const drawn = new WeakMap();
// Figures are drawn in turn, with a pause in which the browser can show each.
let turn = new Promise((loaded) => {
  if (window.Plotly) loaded();
  document.getElementById("plotly").addEventListener("load", loaded);
});
let revision = null;
let refreshing = false;

const viewQuery = () => [...new FormData(view ?? undefined)].filter(([, value]) => value);

function addressOf(panel) {
  const url = new URL(panel.dataset.figure ?? panel.dataset.part, location);
  for (const [key, value] of viewQuery()) url.searchParams.append(key, value);
  // Any copy at least this new will do, so all open pages can share one.
  if (revision !== null) url.searchParams.set("revision", revision);
  return url;
}

async function refreshFigure(element, url) {
  const json = await (await ask(url)).text();
  const { color } = getComputedStyle(element);
  if (drawn.get(element) === json + color) return;
  const drawing = turn.then(() => drawFigure(element, json));
  turn = Promise.allSettled([drawing]).then(() => new Promise((next) => setTimeout(next, 20)));
  await drawing;
  drawn.set(element, json + color);
}

async function refresh() {
  if (refreshing) return;
  refreshing = true;
  for (let due; (due = panels.filter((panel) => stale.has(panel) && inView.has(panel))).length; ) {
    const started = performance.now();
    let failed = false;
    // Figures first: the answer can take the service longer, and would hold them up.
    for (const kind of ["figure", "part"]) {
      const fetches = due
        .filter((panel) => panel.dataset[kind])
        .map(async (panel) => {
          stale.delete(panel);
          try {
            await (kind === "figure" ? refreshFigure : refreshPart)(panel, addressOf(panel));
          } catch (error) {
            if (error.status < 500) return panel.replaceChildren(error.message);
            stale.add(panel);
            failed = true;
          }
        });
      await Promise.all(fetches);
    }
    showOffline(failed);
    // A slow machine is given as long to train as it took to draw.
    const pause = failed ? RETRY_MS : Math.min(performance.now() - started, RETRY_MS);
    await new Promise((resume) => setTimeout(resume, pause));
  }
  refreshing = false;
}

/** Have panels fetched again: all, or those for which `changed` is true. */
export function markStale(changed = () => true, newRevision = revision) {
  revision = newRevision;
  for (const panel of panels.filter(changed)) stale.add(panel);
  refresh();
}

if (view) {
  // The address keeps the reader's choices, for a reload or a link.
  const kept = new URLSearchParams(location.search);
  for (const field of view.querySelectorAll("input, option")) {
    if (kept.has((field.closest("select") ?? field).name, field.value)) {
      field.checked = field.selected = true;
    }
  }
  const linkExports = () => {
    for (const link of document.querySelectorAll("[data-export]")) {
      link.search = new URLSearchParams(viewQuery());
    }
  };
  startQuestion(kept);
  linkExports();
  view.addEventListener("change", () => {
    linkExports();
    for (const { name } of view.elements) kept.delete(name);
    for (const [key, value] of viewQuery()) kept.append(key, value);
    history.replaceState(null, "", `?${kept}`);
    markStale();
  });
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) inView.add(target);
      else inView.delete(target);
    }
    refresh();
  },
  { rootMargin: "200px" },
);
for (const panel of panels) watcher.observe(panel);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => markStale());
