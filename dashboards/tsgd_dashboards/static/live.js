// What the live pages share: asking the service, and replacing a part of the page.

export function showOffline(offline) {
  document.getElementById("offline").hidden = !offline;
}

/** The reply, or an Error with the service's own explanation and the reply's status. */
export async function ask(url, options) {
  const reply = await fetch(url, options);
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({ detail: reply.statusText }));
  throw Object.assign(new Error(problem.detail), { status: reply.status });
}

const shown = new WeakMap();

/** Fetch an element's `data-part` again. The focus, and what the reader has opened, stay. */
export async function refreshPart(element, url = element.dataset.part) {
  const asked = element.dataset.part;
  const html = await (await ask(url)).text();
  if (asked !== element.dataset.part || shown.get(element) === html) return;
  shown.set(element, html);
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  const open = new Set([...element.querySelectorAll("details[open]")].map(({ id }) => id));
  const scrolled = [...element.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  const logAt = element.querySelector(".log")?.scrollTop;
  element.innerHTML = html;
  element.querySelector(".log")?.scrollTo({ top: logAt });
  for (const details of element.querySelectorAll("details")) details.open = open.has(details.id);
  element.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index]));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** Change what a part shows. An empty value removes its key. */
export function changeQuery(part, changes) {
  const url = new URL(part.dataset.part, location);
  for (const [key, value] of changes) {
    if (value) url.searchParams.set(key, value);
    else url.searchParams.delete(key);
  }
  part.dataset.part = url.pathname + url.search;
  refreshPart(part).catch(() => showOffline(true));
}

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.query) return;
  changeQuery(target.closest("[data-part]"), new URLSearchParams(target.dataset.query));
});
