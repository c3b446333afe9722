// The chart page: loads a task, and joins its parts to the keyboard.

import { byId, capitalised } from "./dom.js";
import { Form } from "./form.js";
import { Notes } from "./notes.js";
import { Saver, showProblem } from "./saving.js";
import { Events, drawTimeline } from "./timeline.js";

const page = byId("chart").dataset;
const address = `/api/task/${page.task}`;
const response = await fetch(address);
const { task, chart, error } = await response.json();
if (error) showProblem(error);
else if (!task.basis.startsWith(page.form)) location.reload();
else start();

function start() {
  const about = [`Patient ${chart.patient_id}`, chart.sex, Number.isInteger(chart.age) && `aged ${chart.age}`, `index date ${chart.index_date}`];
  byId("patient").textContent = about.filter(Boolean).join(" · ");
  const [search, events, notes] = [byId("search"), new Events(chart.events), new Notes(chart.notes)];

  function showPane(name, place) {
    for (const pane of ["notes", "events"]) {
      byId(pane).hidden = pane !== name;
      byId(`show-${pane}`).ariaPressed = pane === name;
    }
    if (name === "events") events.show(search.value, place);
    byId(name).focus();
  }
  const inNotes = (action) => (argument) => {
    showPane("notes");
    action(argument);
  };
  const reveal = inNotes((evidence) => notes.placeOf(evidence) && notes.reveal(notes.placeOf(evidence)));
  const saver = new Saver(address, task, (verdict, final) => showState(verdict, final ? "Submitted" : "Draft saved"));
  const form = new Form(task, chart.suggestions, notes, reveal, () => saver.changed());

  function showState(verdict, state) {
    const open = verdict === "cannot tell" && form.firstOpen >= 0;
    byId("verdict").textContent = task.answer.unreviewable ? "Unreviewable" : open ? "–" : capitalised(verdict);
    byId("saved").textContent = task.label && state === "Draft saved" ? "Changed: submit again to count" : state;
  }

  async function submit(stop) {
    if (byId("submit").disabled) return;
    if (!task.locked && form.firstOpen >= 0) {
      form.activate(form.firstOpen);
      await saver.save(false);
      return showProblem("Answer every item, or say that the chart cannot be reviewed.");
    }
    byId("submit").disabled = true;
    const wasLocked = form.locked;
    form.locked = true;
    if (!task.locked && !(await saver.save(true))) [byId("submit").disabled, form.locked] = [false, wasLocked];
    else if (page.queue === "practice" && !task.locked) location.reload();
    else if (stop || (task.label && page.queue !== "practice")) location.assign("/");
    else byId("onward").submit();
  }

  const keys = {
    y: () => form.choose("yes"),
    n: () => form.choose("no"),
    u: () => form.choose("cannot tell"),
    a: () => form.accept(),
    j: () => form.activate(form.active + 1),
    k: () => form.activate(form.active - 1),
    e: () => form.quote(),
    r: () => form.unquote(),
    d: () => form.toggle("difficult"),
    x: () => form.toggle("unreviewable"),
    c: () => byId("comment").focus(),
    t: () => showPane(byId("notes").hidden ? "notes" : "events"),
    i: inNotes(() => notes.toIndex()),
    ".": inNotes(() => notes.nextHit(1)),
    ",": inNotes(() => notes.nextHit(-1)),
    "]": inNotes(() => notes.toNote(notes.inView() + 1)),
    "[": inNotes(() => notes.toNote(notes.inView() - 1)),
    "/": () => search.select(),
    "?": () => byId("keys").showModal(),
  };

  function actionFor(event) {
    const { key, target } = event;
    const command = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (byId("keys").open) return null;
    if (key === "Enter" && command) return () => event.repeat || submit(event.shiftKey);
    if (key === "Enter" && target === search) return byId("notes").hidden ? () => byId("events").focus() : keys["."];
    if (key === "Escape") return () => leave(target);
    if (command || target === search || target === byId("comment")) return null;
    // A key that is held down must not answer item after item.
    return event.repeat && /^[a-z]$/i.test(key) ? null : keys[key.toLowerCase()];
  }

  function leave(target) {
    if (target !== byId("comment")) {
      search.value = "";
      search.oninput();
    }
    showPane(byId("notes").hidden ? "events" : "notes");
  }

  addEventListener("keydown", (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  search.oninput = () => {
    notes.search(search.value);
    if (byId("notes").hidden) events.show(search.value);
  };
  for (const [id, key] of Object.entries({ next: ".", previous: ",", help: "?" })) byId(id).onclick = keys[key];
  for (const pane of ["notes", "events"]) byId(`show-${pane}`).onclick = () => showPane(pane);
  byId("submit").onclick = () => submit(false);
  byId("show-notes").append(` (${chart.notes.length})`);
  byId("show-events").append(` (${chart.events.length})`);
  const draw = () => drawTimeline(chart, inNotes((place) => notes.toNote(place)), (place) => showPane("events", place));
  addEventListener("resize", draw);
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  draw();

  showState(task.verdict, task.drafted ? "Draft saved" : task.label ? "Submitted" : "");
  if (task.outdated) showProblem("The form or the records have changed since this was answered. Check every item again.");
  if (task.locked) byId("submit").firstChild.data = page.queue === "practice" ? "Next " : "Close ";
  byId("submit").disabled = false;
  byId("notes").focus();
  page.ready = "";
}
