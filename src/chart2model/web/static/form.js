// The reviewer's answer, and the form that shows it.

import { byId, capitalised, element } from "./dom.js";

const FLAGS = ["difficult", "unreviewable"];

export class Form {
  constructor(task, suggestions, notes, reveal, changed) {
    Object.assign(this, { answer: task.answer, locked: task.locked, suggestions, notes, reveal, changed });
    this.items = [...document.querySelectorAll(".item")];
    const names = this.items.map((item) => item.dataset.name);
    // A draft from an earlier form may answer items that are gone.
    this.answer.items = Object.fromEntries(Object.entries(this.answer.items).filter(([name]) => names.includes(name)));
    this.answer.evidence = this.answer.evidence.filter(({ item }) => names.includes(item));
    this.items.forEach((item, place) => this.wire(item, place));
    for (const flag of FLAGS) byId(flag).onchange = () => this.toggle(flag);
    byId("comment").value = this.answer.comment;
    byId("comment").oninput = () => this.edit((answer) => (answer.comment = byId("comment").value));
    for (const control of document.querySelectorAll("#items input, #comment, .quote")) control.disabled = this.locked;
    this.showOthers(task.others, task.label);
    this.draw();
    this.activate(0, false);
  }

  wire(item, place) {
    const name = item.dataset.name;
    item.onpointerdown = () => this.activate(place, false);
    item.addEventListener("focusin", item.onpointerdown);
    item.onchange = (event) => this.edit((answer) => (answer.items[name] = event.target.value));
    const quote = item.querySelector(".quote");
    quote.onmousedown = (event) => event.preventDefault(); // keeps the selection
    quote.onclick = () => this.quote();
    if (!Object.hasOwn(this.suggestions, name)) return;
    const { choice, fact } = this.suggestions[name];
    const line = item.querySelector(".suggestion");
    line.hidden = false;
    if (choice) line.append(element("kbd", { title: "Press A to accept it" }, "A"), " ");
    line.append(choice ? `Suggests ${choice}. ` : "No suggestion. ", capitalised(fact));
    item.querySelector(`input[value="${choice}"]`)?.parentElement.classList.add("suggested");
  }

  get name() {
    return this.items[this.active].dataset.name;
  }

  get firstOpen() {
    return this.answer.unreviewable ? -1 : this.items.findIndex((item) => !Object.hasOwn(this.answer.items, item.dataset.name));
  }

  activate(place, scroll = true) {
    this.active = Math.min(Math.max(place, 0), this.items.length - 1);
    this.items.forEach((item, own) => item.classList.toggle("active", own === this.active));
    if (scroll) this.items[this.active].scrollIntoView({ block: "nearest" });
  }

  edit(change) {
    if (this.locked) return;
    change(this.answer);
    this.draw();
    this.changed();
  }

  choose(choice) {
    if (!choice) return;
    this.edit((answer) => (answer.items[this.name] = choice));
    this.activate(this.active + 1);
  }

  accept() {
    this.choose(this.suggestions[this.name]?.choice);
  }

  toggle(flag) {
    this.edit((answer) => (answer[flag] = !answer[flag]));
  }

  quote() {
    const found = this.notes.quotation();
    if (!found) return void (byId("saved").textContent = "Select some text, or go to a hit, first");
    const same = (each) => each.item === this.name && ["note_id", "start", "end"].every((key) => each[key] === found[key]);
    if (!this.answer.evidence.some(same)) this.edit((answer) => answer.evidence.push({ item: this.name, ...found }));
  }

  unquote(evidence = this.answer.evidence.findLast((each) => each.item === this.name)) {
    if (evidence) this.edit((answer) => answer.evidence.splice(answer.evidence.indexOf(evidence), 1));
  }

  quotation(evidence) {
    const text = evidence.quote.length > 160 ? `${evidence.quote.slice(0, 160)}…` : evidence.quote;
    return element("button", { className: "quotation", title: "Show it in its note", onclick: () => this.reveal(evidence) }, text);
  }

  draw() {
    for (const item of this.items) {
      for (const input of item.querySelectorAll("input")) input.checked = this.answer.items[input.name] === input.value;
      const own = this.answer.evidence.filter((each) => each.item === item.dataset.name);
      const remover = (each) => element("button", { className: "remove", ariaLabel: "Remove quotation", hidden: this.locked, onclick: () => this.unquote(each) }, "×");
      item.querySelector(".evidence").replaceChildren(...own.map((each) => element("li", {}, this.quotation(each), remover(each))));
    }
    for (const flag of FLAGS) byId(flag).checked = this.answer[flag];
    this.notes.highlight("quoted", this.answer.evidence.map((each) => this.notes.placeOf(each)).filter(Boolean));
  }

  // The reviews under adjudication, or the reference answer after practice.
  showOthers(others, ownLabel) {
    if (!others.length) return;
    const lines = others.map(({ by, label, difficult, comment }) =>
      element("p", {}, element("b", {}, `${by}: ${label}${difficult ? ", difficult" : ""}. `), comment));
    const wrong = this.locked && others[0].label !== ownLabel;
    if (this.locked) lines.unshift(element("p", {}, wrong ? "Your label differs from the reference." : "Your label matches the reference."));
    byId("others").append(element("div", { className: `small ${wrong ? "alert" : "notice"}` }, ...lines));
    for (const item of this.items) {
      const name = item.dataset.name;
      const given = new Set([...others, ...(this.locked ? [this.answer] : [])].map((each) => each.items[name]));
      item.querySelector(".theirs").append(...others.map(({ by, items, evidence }) =>
        element("div", { className: given.size > 1 ? "differs" : "" }, `${by}: `, element("b", {}, capitalised(items[name] ?? "not answered")),
          ...evidence.filter((each) => each.item === name).map((each) => this.quotation(each)))));
    }
  }
}
