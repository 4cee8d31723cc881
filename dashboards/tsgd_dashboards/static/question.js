// The part of the view that says what to judge by: metric, goal, summary and tolerance.
const view = document.getElementById("view");
const typed = document.getElementById("typed-tolerance");
const QUESTION = ["metric", "goal", "summary", "tolerance"];

/** Whether the reader asks something other than what the sweep has stored. */
export const isChanged = () =>
  Boolean(view.elements.tolerance.value) ||
  [...view.querySelectorAll("[name=metric] option, [name=summary]:checked")].some(
    (each) => (each.selected || each.checked) && !(each.defaultSelected || each.defaultChecked),
  );

export const question = () =>
  Object.fromEntries([...new FormData(view)].filter(([key, value]) => QUESTION.includes(key) && value));

// The tolerance of a percentage is typed in points, and sent as a fraction.
const chosen = () => view.elements.metric.selectedOptions[0].dataset;
const scaled = (number, factor) => (number === "" ? "" : Number((number * factor).toPrecision(12)));

function show() {
  const { scale, needsGoal, tolerance } = chosen();
  document.getElementById("unit").hidden = scale === "1";
  view.elements.goal.disabled = view.elements.goal.hidden = needsGoal === undefined;
  typed.placeholder = tolerance ? scaled(tolerance, scale) : "default";
  document.getElementById("keep").hidden = !isChanged();
}

/** Call once the fields have their values from the address. */
export function startQuestion(address) {
  if (!typed) return;
  const { metric, tolerance } = view.elements;
  tolerance.value = address.get("tolerance") ?? "";
  typed.value = scaled(tolerance.value, chosen().scale);
  view.addEventListener("submit", (event) => event.preventDefault());
  view.addEventListener("change", ({ target }) => {
    if (target === metric) typed.value = "";
    tolerance.value = typed.reportValidity() ? scaled(typed.value, 1 / chosen().scale) : "";
    show();
  });
  show();
}
