import { ask, refreshPart } from "./live.js";
import { tarball } from "./tar.js";

const form = document.getElementById("add");
const list = document.querySelector("[data-part]");
const { file, folder, name } = form.elements;
const problem = form.querySelector("[role=alert]");
const status = form.querySelector("[role=status]");
let suggested = "";

const chosenName = () => file.files[0]?.name ?? folder.files[0]?.webkitRelativePath.split("/")[0];

/** Without a share, the bar only shows that work goes on. */
function showProgress(doing, share) {
  const [text, bar] = status.children;
  status.hidden = false;
  text.textContent = doing;
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

function showProblem(error) {
  problem.textContent = error.message;
  problem.hidden = false;
  if (error.message.includes(" --")) document.getElementById("options").open = true;
}

// fetch cannot tell how far an upload is.
function upload(url, body) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", url);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => showProgress("Uploading", loaded / total);
    request.upload.onload = () => showProgress("Reading");
    request.onerror = () => reject(new Error("The upload broke off."));
    request.onload = () => {
      if (request.status === 200) resolve(request.response);
      else reject(new Error(request.response?.detail ?? request.statusText));
    };
    request.send(body);
  });
}

async function add() {
  if (!chosenName()) throw new Error("Choose a file or a folder.");
  const query = new URLSearchParams({ file: chosenName().slice(-200) });
  for (const key of ["label", "target", "header", "decimal", "size"]) {
    if (form.elements[key].value) query.set(key, form.elements[key].value);
  }
  for (const key of ["ignore", "categories"]) {
    for (const column of form.elements[key].value.split(",")) if (column.trim()) query.append(key, column);
  }
  const packing = (share) => showProgress("Packing", share);
  const body = file.files[0] ?? (await tarball([...folder.files], packing));
  const added = await upload(`/api/datasets/${encodeURIComponent(name.value)}?${query}`, body);
  form.reset();
  await refreshPart(list);
  const classes = document.getElementById(`classes-${added.name}`);
  if (classes) classes.open = true;
}

form.addEventListener("change", ({ target }) => {
  if (target.type !== "file" || !target.files.length) return;
  (target === file ? folder : file).value = "";
  if (name.value && name.value !== suggested) return;
  name.value = suggested = chosenName().split(".")[0].replace(/[^A-Za-z0-9_-]+/g, "_").slice(0, 64);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = form.querySelector("button");
  const exists = list.querySelector(`[data-remove="${CSS.escape(name.value.toLowerCase())}"]`);
  if (exists && !confirm(`Replace the data set ${name.value}?`)) return;
  button.disabled = problem.hidden = true;
  await add().catch(showProblem);
  button.disabled = false;
  status.hidden = true;
});

list.addEventListener("click", ({ target }) => {
  const { remove } = target.dataset;
  if (!remove || !confirm(`Remove ${remove}? Ended sweeps keep their results.`)) return;
  problem.hidden = true;
  ask(`/api/datasets/${remove}`, { method: "DELETE" }).then(() => refreshPart(list), showProblem);
});
