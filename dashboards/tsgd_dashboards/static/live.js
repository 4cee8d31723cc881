// What the live pages share: asking the service, and replacing a part of the page.

export function showOffline(offline) {
  document.getElementById("offline").hidden = !offline;
}

/** The reply, or an Error with the service's own explanation. */
export async function ask(url, options) {
  const reply = await fetch(url, options);
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({ detail: reply.statusText }));
  throw new Error(problem.detail);
}

const shown = new WeakMap();

/** Fetch an element's `data-part` again. What the reader has opened stays open. */
export async function refreshPart(element) {
  const url = element.dataset.part;
  const html = await (await ask(url)).text();
  if (url !== element.dataset.part || shown.get(element) === html) return;
  shown.set(element, html);
  const open = new Set([...element.querySelectorAll("details[open]")].map(({ id }) => id));
  const scrolled = [...element.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  element.innerHTML = html;
  for (const details of element.querySelectorAll("details")) details.open = open.has(details.id);
  element.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index]));
}

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.offset) return;
  const part = target.closest("[data-part]");
  part.dataset.part = `${part.dataset.part.split("?")[0]}?offset=${target.dataset.offset}`;
  refreshPart(part).catch(() => showOffline(true));
});
