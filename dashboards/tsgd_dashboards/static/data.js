import { ask, refreshPart } from "./live.js";
import { tarball } from "./tar.js";

const FIELDS = ["label", "target", "header", "decimal", "size", "sheet", "start"];
const LARGE_ARCHIVE = 100 * 2 ** 20;
const FEW_PICTURES = 3;
const TYPING_PAUSE = 500;

const form = document.getElementById("add");
const list = document.querySelector("[data-part]");
const preview = document.getElementById("preview");
const { file, folder, name, label, missing } = form.elements;
const button = form.querySelector("button");
const problem = form.querySelector("[role=alert]");
const status = form.querySelector("[role=status]");
// By column number, the option that the reader chose in the preview.
const choices = { role: new Map(), type: new Map() };
let suggested = "";
let typing;
let packed; // The chosen folder, once it is a tarball.
let sending; // The request under way. A newer one takes its place.

const chosenName = () => file.files[0]?.name ?? folder.files[0]?.webkitRelativePath.split("/")[0];

/** A name that the form accepts: Über.csv gives Uber. */
function nameFor(fileName) {
  const plain = fileName.split(".")[0].normalize("NFKD").replace(/\p{M}/gu, "");
  return plain.replace(/[^A-Za-z0-9_-]+/g, "_").replace(/^[_-]+|_+$/g, "").slice(0, 64) || "data";
}

/** Images have no columns to settle, and there may be too many to send twice. */
function isWorthAPreview() {
  const [chosen] = file.files;
  if (chosen) return chosen.size < LARGE_ARCHIVE || !/\.(zip|npz|tar|tgz|tar\.\w+)$/i.test(chosen.name);
  const pictures = [...folder.files].filter(({ type }) => type.startsWith("image/"));
  return folder.files.length > 0 && pictures.length <= FEW_PICTURES;
}

/** Without a share, the bar only shows that work goes on. */
function showProgress(doing, share) {
  const [text, bar] = status.children;
  status.hidden = false;
  text.textContent = doing;
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

function showProblem(error) {
  if (error.name === "AbortError") return;
  problem.textContent = error.message;
  problem.hidden = false;
  if (error.message.includes(" --")) document.getElementById("options").open = true;
  problem.scrollIntoView({ block: "nearest" });
}

function options() {
  const query = new URLSearchParams({ file: chosenName().slice(-200) });
  for (const key of FIELDS) if (form.elements[key].value) query.set(key, form.elements[key].value);
  for (const value of missing.value.split(/\s+/)) if (value) query.append("missing", value);
  for (const [number, option] of [...choices.role, ...choices.type]) query.append(option, `#${number}`);
  return query;
}

/** Sends the chosen files, and gives the reply's text. fetch cannot tell how far an upload is. */
async function upload(method, url) {
  const packing = (share) => showProgress("Packing", share);
  const body = file.files[0] ?? (await (packed ??= tarball([...folder.files], packing)));
  sending?.abort();
  return new Promise((resolve, reject) => {
    const request = (sending = new XMLHttpRequest());
    request.open(method, url);
    request.upload.onprogress = ({ loaded, total }) => showProgress("Uploading", loaded / total);
    request.upload.onload = () => showProgress("Reading");
    request.onabort = () => reject(new DOMException("A newer request follows.", "AbortError"));
    request.onerror = () => reject(new Error("The upload broke off."));
    request.onloadend = () => (status.hidden = true);
    request.onload = () => {
      if (request.status === 200) return resolve(request.responseText);
      const isJson = request.getResponseHeader("Content-Type")?.includes("json");
      const detail = isJson ? JSON.parse(request.responseText).detail : request.statusText;
      reject(Object.assign(new Error(detail), { status: request.status }));
    };
    request.send(body);
  });
}

async function showPreview() {
  problem.hidden = true;
  if (!isWorthAPreview()) return;
  preview.ariaBusy = "true";
  const html = await upload("POST", `/parts/dataset-preview?${options()}`);
  const focused = preview.contains(document.activeElement) && document.activeElement.id;
  preview.innerHTML = html;
  preview.hidden = false;
  preview.ariaBusy = "false";
  for (const number of choices.type.keys()) {
    document.getElementById(`type-${number}`)?.add(new Option("as it looks", "auto"));
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function forgetColumns() {
  choices.role.clear();
  choices.type.clear();
  if (label.value.startsWith("#")) label.value = "";
}

function forgetFiles() {
  sending?.abort();
  packed = undefined;
  preview.replaceChildren();
  preview.hidden = true;
  forgetColumns();
}

function chooseFiles(input) {
  forgetFiles();
  if (!input.files.length) return;
  (input === file ? folder : file).value = "";
  if (!name.value || name.value === suggested) name.value = suggested = nameFor(chosenName());
}

function chooseForColumn({ dataset: { column, choice }, value, options: offered }) {
  const wasLabel = choice === "role" && [...offered].some((o) => o.defaultSelected && o.value === "label");
  if (value === "label") label.value = `#${column}`;
  else if (wasLabel) label.value = "";
  if (["label", "auto"].includes(value)) choices[choice].delete(column);
  else if (value) choices[choice].set(column, value);
}

/** Only the service knows whether the name is taken by now. */
async function add(replace = false) {
  const url = `/api/datasets/${encodeURIComponent(name.value)}?${options()}&replace=${replace}`;
  try {
    return JSON.parse(await upload("PUT", url));
  } catch (error) {
    if (error.status !== 409) throw error;
    if (confirm(`There is already a different data set called ${name.value}. Replace it?`)) return add(true);
    throw new Error(`The data set ${name.value} was left as it is. Give this one another name.`);
  }
}

async function addAndShow() {
  if (!chosenName()) throw new Error("Choose a file or a folder.");
  const added = await add();
  form.reset();
  forgetFiles();
  await refreshPart(list);
  document.getElementById(`classes-${added.name}`)?.toggleAttribute("open", true);
  document.getElementById(`dataset-${added.name}`).scrollIntoView({ block: "nearest" });
}

form.addEventListener("input", ({ target }) => {
  if (target === name) return;
  if (target.type === "file") chooseFiles(target);
  if (target.name === "sheet") forgetColumns();
  if (target.dataset.column) chooseForColumn(target);
  clearTimeout(typing);
  const isTyped = ["text", "number"].includes(target.type);
  typing = setTimeout(() => showPreview().catch(showProblem), isTyped ? TYPING_PAUSE : 0);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearTimeout(typing);
  const controls = [...form.elements];
  problem.hidden = true;
  for (const control of controls) control.disabled = true; // A change would abort the upload.
  await addAndShow().catch(showProblem);
  for (const control of controls) control.disabled = false;
  preview.ariaBusy = "false";
  button.focus({ preventScroll: true });
});

list.addEventListener("click", ({ target }) => {
  const { remove } = target.dataset;
  if (!remove || !confirm(`Remove ${remove}? Ended sweeps keep their results.`)) return;
  problem.hidden = true;
  ask(`/api/datasets/${remove}`, { method: "DELETE" }).then(() => refreshPart(list), showProblem);
});
