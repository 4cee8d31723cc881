import { ask, refreshPart, showOffline } from "./live.js";

const REFRESH_MS = 2000;
const form = document.getElementById("submit");
const { preset, file, text } = form.elements;
const problem = form.querySelector("[role=alert]");
let chosenFile = null;

function usePreset() {
  text.value = preset.selectedOptions[0].dataset.text;
  chosenFile = null;
  file.value = "";
}

if (!text.value) usePreset();
preset.addEventListener("change", usePreset);
text.addEventListener("input", () => (chosenFile = null));
file.addEventListener("change", async () => {
  if (!file.files.length) return;
  // Until it is edited, the file is sent as the bytes that it is.
  chosenFile = new Blob([await file.files[0].arrayBuffer()]);
  text.value = await chosenFile.text();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  try {
    const reply = await ask("/api/sweeps", { method: "POST", body: chosenFile ?? text.value });
    location.assign(`/sweeps/${(await reply.json()).id}`);
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
  }
  button.disabled = false;
});

async function keepFresh() {
  if (!document.hidden) {
    await refreshPart(document.querySelector("[data-part]")).then(
      () => showOffline(false),
      () => showOffline(true),
    );
  }
  setTimeout(keepFresh, REFRESH_MS);
}
setTimeout(keepFresh, REFRESH_MS);
