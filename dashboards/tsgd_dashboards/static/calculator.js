// The service does the arithmetic, so that it is written once.
import { ask } from "./live.js";

const form = document.getElementById("calculator");
const output = form.querySelector("output");
const { steps, transition, gamma } = form.elements;
let given = transition;
let latest = 0;

async function calculate() {
  const request = ++latest;
  if (!given.value.trim()) return;
  const query = new URLSearchParams({ steps: steps.value, [given.name]: given.value });
  const point = await ask(`/api/transition?${query}`).then(
    (reply) => reply.json(),
    (error) => ({ problem: error.message }),
  );
  if (request !== latest) return;
  const other = given === gamma ? transition : gamma;
  const found = point[other.name];
  other.value = found ? Number(found.toPrecision(other === gamma ? 10 : 5)) : "";
  output.classList.toggle("bad", Boolean(point.problem));
  output.textContent =
    point.problem ??
    (point.step === null
      ? "With γ = 1, momentum keeps its full weight."
      : `Momentum’s weight, 1/γ^t, has fallen to 0.01 at step ${point.step.toLocaleString("en")}.`);
}

form.addEventListener("input", ({ target }) => {
  if (target !== steps) given = target;
  calculate();
});
form.addEventListener("submit", (event) => event.preventDefault());
calculate();
