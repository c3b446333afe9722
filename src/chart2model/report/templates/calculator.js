"use strict";
const byId = (id) => document.getElementById(id);
const program = JSON.parse(byId("program").textContent);
// Not through the form itself, whose properties a predictor's name could hide.
const fields = [...document.querySelectorAll("select, input[type=number]")];
const OPERATIONS = {
  "+": (...all) => all.reduce((a, b) => a + b),
  "*": (...all) => all.reduce((a, b) => a * b),
  "-": (a, b) => a - b,
  "/": (a, b) => a / b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  missing: Number.isNaN,
  power: Math.pow,
  exp: Math.exp,
  ln: (a) => (a > 0 ? Math.log(a) : NaN),
  tanh: Math.tanh,
  cos: Math.cos,
};

function predict(inputs) {
  const known = new Map(inputs.map((value, place) => [`x${place}`, value]));
  const value = (expression) => {
    if (!Array.isArray(expression)) return typeof expression === "string" ? known.get(expression) : expression;
    const [operation, ...rest] = expression;
    return operation === "if" ? value(rest[value(rest[0]) ? 1 : 2]) : OPERATIONS[operation](...rest.map(value));
  };
  for (const [name, expression] of program.steps) known.set(name, value(expression));
  return { outputs: program.outputs.map(value), limits: program.limits.map(value) };
}

const titleOf = (field) => field.labels[0].textContent;
const listed = (some) => some.map(titleOf).join(", ");
const valueOf = (field) => (field.value === "" ? NaN : field.options ? field.selectedIndex - 1 : field.valueAsNumber);

function shown(value) {
  if (!program.isRisk) return Number(value.toPrecision(4)).toString();
  return value < 0.001 ? "<0.1%" : value > 0.999 ? ">99.9%" : `${(100 * value).toFixed(1)}%`;
}

function objection() {
  const isWrong = ({ validity }) => validity.badInput || validity.rangeUnderflow || validity.rangeOverflow;
  for (const field of fields) field.setAttribute("aria-invalid", isWrong(field));
  const wrong = fields.find(isWrong);
  if (wrong) return `${titleOf(wrong)} must be a number${wrong.min ? ` from ${wrong.placeholder}` : ""}. Check its units.`;
  const empty = fields.filter((field) => field.value === "" && (field.required || !byId("unknown").checked));
  return empty.length ? `Still to fill in: ${listed(empty)}.` : "";
}

function sentences({ outputs: [first], limits }) {
  const said = [], gaps = fields.filter((field) => field.value === "");
  if (limits.length) said.push(`95% ${program.isRisk ? "confidence" : "prediction"} interval: ${limits.map(shown).join(" to ")}.`);
  if (program.isRisk && !program.levels.length) {
    const count = Math.round(100 * first);
    said.push(`Of 100 such people, ${count ? `about ${count}` : "fewer than 1"} would have the outcome.`);
  }
  if (program.threshold !== null) {
    said.push(`That is ${first >= program.threshold ? "at or above" : "below"} the threshold of ${shown(program.threshold)}.`);
  }
  if (gaps.length) said.push(`Worked out without ${listed(gaps)}, so it is less sure than it looks.`);
  return said.join(" ");
}

function showContributions(inputs, outputs) {
  const level = outputs.indexOf(Math.max(...outputs));
  const changes = fields.map((field, place) => {
    const typical = inputs.map((value, other) => (other === place ? program.typical[place] : value));
    return [field, Number.isNaN(inputs[place]) ? 0 : outputs[level] - predict(typical).outputs[level]];
  });
  const moving = changes.filter(([, change]) => change).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  byId("contributions").replaceChildren();
  for (const [field, change] of moving) {
    const row = byId("contributions").insertRow(), size = Math.abs(change);
    row.appendChild(document.createElement("th")).textContent = titleOf(field);
    const amount = program.isRisk ? `${(100 * size).toFixed(1)} in 100` : shown(size);
    row.insertCell().textContent = `${change > 0 ? "+" : "−"}${amount}${program.levels.length ? ` (${program.levels[level]})` : ""}`;
    const bar = row.insertCell().appendChild(document.createElement("span"));
    bar.className = change < 0 ? "lowers" : "";
    bar.style.width = `${(100 * size) / Math.abs(moving[0][1])}%`;
  }
}

function update() {
  const inputs = fields.map(valueOf), result = predict(inputs), { outputs } = result, risk = byId("risk");
  const problem = objection() || (outputs.every(Number.isFinite) ? "" : "The model cannot use these values.");
  const lines = outputs.map((each, place) => (program.levels.length ? `${program.levels[place]}: ` : "") + shown(each));
  risk.textContent = problem ? "" : lines.join("\n");
  risk.className = program.levels.length ? "levels" : "";
  risk.dataset.risk = problem ? "" : outputs.join(" ");
  risk.dataset.limits = problem ? "" : result.limits.join(" ");
  byId("message").textContent = problem || sentences(result);
  byId("details").hidden = Boolean(problem);
  if (problem) return;
  const people = Array.from({ length: program.isRisk && outputs.length === 1 ? 100 : 0 }, (_, person) =>
    Object.assign(document.createElement("i"), { className: person < Math.round(100 * outputs[0]) ? "has" : "" }),
  );
  byId("people").replaceChildren(...people);
  showContributions(inputs, outputs);
}

window.addEventListener("input", update);
window.addEventListener("change", update);
window.addEventListener("reset", () => setTimeout(update));
window.addEventListener("submit", (event) => event.preventDefault());
update();
