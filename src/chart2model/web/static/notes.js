// The notes: their marks, search, and quotations. The server counts code points, and the browser UTF-16 units.

import { byId, dayName, element } from "./dom.js";

const LONGEST_QUOTE = 2000;
const MOST_FOUND = 5000;
const WIDE = /[\uD800-\uDBFF]/;
const toUnits = (text, at) => (WIDE.test(text) ? [...text].slice(0, at).join("").length : at);
const toPoints = (text, at) => [...text.slice(0, at)].length;
// Words that two terms match are marked twice, and must be shown once.
const isDistinct = ([start], place, marks) => !place || start >= marks[place - 1][1];

export class Notes {
  // A place is {note, start, end}: a note's position, and units in its text.
  constructor(notes) {
    this.notes = notes;
    this.pane = byId("notes");
    this.terms = notes.flatMap(({ text, marks }, note) =>
      marks.filter(isDistinct).map(([start, end, flags]) => ({ note, start: toUnits(text, start), end: toUnits(text, end), flags })));
    this.termsOf = Map.groupBy(this.terms, (term) => term.note);
    this.bodies = [];
    this.articles = notes.map((note, place) => this.article(note, place));
    this.pane.append(...(notes.length ? this.articles : [element("p", { className: "muted" }, "This chart has no notes.")]));
    this.search("");
    this.toIndex();
  }

  article(note, place) {
    const body = (this.bodies[place] = element("div", { className: "text" }));
    let from = 0;
    for (const { start, end, flags } of this.termsOf.get(place) ?? []) {
      const className = flags.includes("negated") ? "negated" : flags.length ? "qualified" : "";
      const title = flags.join(", ").replace("_", " ");
      body.append(note.text.slice(from, start), element("mark", { className, title }, note.text.slice(start, end)));
      from = end;
    }
    body.append(note.text.slice(from));
    const about = [dayName(note.day), note.note_type, `${place + 1} of ${this.notes.length}`].filter(Boolean);
    const heading = element("h3", {}, note.date, ...about.map((text) => element("span", {}, text)));
    return element("article", { className: note.day === 0 ? "index" : "" }, heading, body);
  }

  range({ note, start, end }) {
    const range = new Range();
    const walker = document.createTreeWalker(this.bodies[note], NodeFilter.SHOW_TEXT);
    for (let from = 0, node; (node = walker.nextNode()); from += node.length) {
      if (start >= from && start <= from + node.length) range.setStart(node, start - from);
      if (end <= from + node.length) {
        range.setEnd(node, end - from);
        break;
      }
    }
    return range;
  }

  highlight(name, places) {
    CSS.highlights.set(name, new Highlight(...places.map((place) => this.range(place))));
  }

  search(query) {
    const words = query.trim().split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    const pattern = new RegExp(words.join("\\s+"), "gi");
    this.searching = Boolean(words[0]);
    this.hits = !this.searching ? this.terms : this.notes.flatMap(({ text }, note) =>
      [...text.matchAll(pattern)].map((found) => ({ note, start: found.index, end: found.index + found[0].length })));
    this.highlight("found", this.searching ? this.hits.slice(0, MOST_FOUND) : []);
    this.setCurrent(-1);
  }

  setCurrent(position) {
    this.current = position;
    this.highlight("current", position < 0 ? [] : [this.hits[position]]);
    const count = this.hits.length;
    byId("hits").textContent = position < 0 ? `${count} hit${count === 1 ? "" : "s"}` : `${position + 1} of ${count}`;
  }

  // From the note in view at first, and round the ends.
  nextHit(step) {
    const count = this.hits.length;
    if (!count) return;
    const ahead = Math.max(this.hits.findIndex((hit) => hit.note >= this.inView()), 0);
    this.setCurrent(((this.current < 0 ? ahead - (step > 0) : this.current) + step + count) % count);
    this.reveal(this.hits[this.current]);
  }

  // Notes out of view have guessed heights. Those nearby need their real ones, or the view would slip.
  layOut(note) {
    for (let place = note, length = 0; place >= 0 && place > note - 12 && length < 2000; place--) {
      this.articles[place].style.contentVisibility = "visible";
      length += place < note ? this.notes[place].text.length : 0;
    }
  }

  reveal(place) {
    this.layOut(place.note);
    const [box, pane] = [this.range(place), this.pane].map((each) => each.getBoundingClientRect());
    if (box.top < pane.top + 40 || box.bottom > pane.bottom - 40) this.pane.scrollTop += box.top - pane.top - pane.height / 3;
  }

  inView() {
    return Math.max(this.articles.findIndex((each) => each.offsetTop + each.offsetHeight > this.pane.scrollTop + 20), 0);
  }

  toNote(place) {
    this.setCurrent(-1);
    const within = Math.min(Math.max(place, 0), this.articles.length - 1);
    this.layOut(within);
    this.articles[within]?.scrollIntoView({ block: "start" });
  }

  toIndex() {
    const place = this.notes.findIndex((note) => note.day !== null && note.day >= 0);
    this.toNote(place < 0 ? this.notes.length - 1 : place);
  }

  selected() {
    const selection = getSelection();
    if (selection.isCollapsed) return null;
    const chosen = selection.getRangeAt(0);
    const note = this.bodies.findIndex((body) => chosen.intersectsNode(body));
    if (note < 0) return null;
    const unitsBefore = (node, offset, otherwise) => {
      if (!this.bodies[note].contains(node)) return otherwise;
      const before = new Range();
      before.setStart(this.bodies[note], 0);
      before.setEnd(node, offset);
      return before.toString().length;
    };
    const start = unitsBefore(chosen.startContainer, chosen.startOffset, 0);
    return { note, start, end: unitsBefore(chosen.endContainer, chosen.endOffset, this.notes[note].text.length) };
  }

  sentence() {
    if (this.current < 0) return null;
    const { note, start, end } = this.hits[this.current];
    const text = this.notes[note].text;
    const opening = [...text.slice(0, start).matchAll(/[.!?]\s+|\n\s*/g)].at(-1);
    const closing = /(?<=[.!?])\s|[\r\n]|$/.exec(text.slice(end));
    return { note, start: Math.max(opening ? opening.index + opening[0].length : 0, start - 300), end: end + Math.min(closing.index, 300) };
  }

  quotation() {
    const place = this.selected() ?? this.sentence();
    if (!place || place.end <= place.start) return null;
    const { text, note_id } = this.notes[place.note];
    const start = toPoints(text, place.start);
    const end = Math.min(toPoints(text, place.end), start + LONGEST_QUOTE);
    getSelection().removeAllRanges();
    return { note_id, start, end, quote: [...text].slice(start, end).join("") };
  }

  placeOf({ note_id, start, end, quote }) {
    const span = (text) => ({ start: toUnits(text, start), end: toUnits(text, end) });
    const holds = ({ text }) => text.slice(span(text).start, span(text).end) === quote;
    const note = this.notes.findIndex((each) => each.note_id === note_id && holds(each));
    return note < 0 ? null : { note, ...span(this.notes[note].text) };
  }
}
