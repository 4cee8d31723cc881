// Follows a sweep's events. A run's page uses it too.
import { showControls } from "./controls.js";
import { ask, changeQuery, showOffline } from "./live.js";
import { markStale } from "./panels.js";

const RECONNECT_MS = 2000;
const { api } = document.getElementById("sweep").dataset;
let awaitsMetrics = "awaitsMetrics" in document.getElementById("sweep").dataset;
let events = null;
let last = {};

// A workload that names no metrics shows by its first complete run which figures there are.
async function showNewFigures() {
  awaitsMetrics = false;
  const { total } = await (await ask(`${api}/figures`)).json();
  if (total > document.querySelectorAll("[data-figure]").length) location.reload();
}

// A browser has six connections to a host, so a hidden tab gives its stream up.
function connect() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(`${api}/events`);
  events.onmessage = ({ data }) => {
    const [before, sweep] = [last, JSON.parse(data)];
    last = sweep;
    showOffline(false);
    showControls(sweep);
    if (awaitsMetrics && sweep.runs.complete) showNewFigures();
    // Most panels follow only changes of state, and need not be fetched for each new record.
    const changed = ({ dataset: { follows } }) =>
      follows === "revision" || sweep[follows] !== before[follows];
    markStale(changed, sweep.revision);
  };
  events.addEventListener("deleted", () => location.assign("/"));
  // After an error reply, as while the database is away, a browser would not retry by itself.
  events.onerror = () => {
    events.close();
    showOffline(true);
    setTimeout(connect, RECONNECT_MS);
  };
}

const filter = document.getElementById("filter");
filter?.addEventListener("submit", (event) => event.preventDefault());
filter?.addEventListener("input", () => {
  if (!filter.checkValidity()) return;
  changeQuery(document.getElementById("runs"), [...new FormData(filter), ["offset", ""]]);
});

document.addEventListener("visibilitychange", connect);
connect();
