// Keeps a sweep's page current. Each event marks every panel stale; only those in view are fetched.
import { ask, refreshPart, showOffline } from "./live.js";

const PAUSE_MS = 500;
const RECONNECT_MS = 2000;
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d"],
};

const { api } = document.getElementById("sweep").dataset;
const cancel = document.getElementById("cancel");
const panels = [...document.querySelectorAll("[data-part], [data-figure]")];
const stale = new Set(panels);
const inView = new Set();
const drawn = new WeakMap();
let refreshing = false;
let events = null;
let lastEvent = null;

async function refreshFigure(element) {
  const json = await (await ask(element.dataset.figure)).text();
  const { color, backgroundColor } = getComputedStyle(element);
  if (drawn.get(element) === json + color) return;
  drawn.set(element, json + color);
  const { data, layout } = JSON.parse(json);
  layout.font.color = color;
  layout.paper_bgcolor = layout.plot_bgcolor = backgroundColor;
  await Plotly.react(element, data, layout, CONFIG);
}

async function refresh() {
  if (refreshing) return;
  refreshing = true;
  for (let due; (due = panels.filter((panel) => stale.has(panel) && inView.has(panel))).length; ) {
    let failed = false;
    for (const panel of due) {
      stale.delete(panel);
      await (panel.dataset.figure ? refreshFigure : refreshPart)(panel).catch(() => {
        stale.add(panel);
        failed = true;
      });
    }
    showOffline(failed);
    await new Promise((resume) => setTimeout(resume, failed ? RECONNECT_MS : PAUSE_MS));
  }
  refreshing = false;
}

function refreshAll() {
  for (const panel of panels) stale.add(panel);
  refresh();
}

// A browser has six connections to a host, so a hidden tab gives its stream up.
function connect() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(`${api}/events`);
  events.onmessage = ({ data }) => {
    showOffline(false);
    cancel.hidden = JSON.parse(data).finished_at !== null;
    if (data !== lastEvent) refreshAll();
    lastEvent = data;
  };
  // After an error reply, as while the database is away, a browser would not retry by itself.
  events.onerror = () => {
    events.close();
    showOffline(true);
    setTimeout(connect, RECONNECT_MS);
  };
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) inView.add(target);
      else inView.delete(target);
    }
    refresh();
  },
  { rootMargin: "300px" },
);
for (const panel of panels) watcher.observe(panel);

cancel.addEventListener("click", () => {
  if (!confirm("Cancel this sweep? Its finished runs are kept.")) return;
  ask(`${api}/cancel`, { method: "POST" }).catch((error) => alert(error.message));
});
document.addEventListener("visibilitychange", connect);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refreshAll);
connect();
