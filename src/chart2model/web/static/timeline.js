// Labs and codes: as a strip around the index date, and as a table.

import { byId, dayName, element } from "./dom.js";

const LANES = ["Notes", "Visits", "Labs", "Codes", "Drugs"];
const TICKS = { 1: "1 d", 7: "1 wk", 30: "1 mo", 180: "6 mo", 730: "2 y", 3650: "10 y" };
const [LEFT, RIGHT, TOP, LANE] = [64, 28, 6, 16];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function result({ sign, value, unit, result, limit, until, date }) {
  const number = value === undefined ? undefined : `${sign ?? ""}${Number(value.toPrecision(7))}`;
  const parts = [number, number && unit, result, limit && `(upper limit ${limit})`, until && until !== date && `until ${until}`];
  return parts.filter(Boolean).join(" ");
}

const describe = (event) => [event.code, event.name, event.topic].filter(Boolean).join(" · ");

// The scale is logarithmic on each side, so the days next to the index date have room among the years.
export function drawTimeline(chart, openNote, openEvent) {
  const svg = byId("timeline");
  const marks = [
    ...chart.notes.map((note, place) => ({ lane: "Notes", day: note.day, relevant: note.marks.some((mark) => !mark[2].length), text: note.note_type ?? "Note", open: () => openNote(place) })),
    ...chart.events.map((event, place) => ({ ...event, relevant: event.topic, text: `${describe(event)} ${result(event)}`, open: () => openEvent(place) })),
  ].filter((mark) => Number.isInteger(mark.day));
  const reach = marks.reduce((most, mark) => Math.max(most, Math.abs(mark.day)), 30);
  const half = (svg.clientWidth - LEFT - RIGHT) / 2;
  const x = (day) => Math.round(LEFT + half * (1 + (Math.sign(day) * Math.log1p(Math.abs(day))) / Math.log1p(reach)));
  const bottom = TOP + LANES.length * LANE;
  const tick = (day, label) => [
    shape("line", { x1: x(day), x2: x(day), y1: TOP, y2: bottom + 3, class: day ? "" : "index" }),
    shape("text", { x: x(day), y: bottom + 15, "text-anchor": "middle", class: day ? "" : "index" }, label),
  ];
  const ticks = Object.entries(TICKS).filter(([days]) => days <= reach && x(days) - x(0) > 36);
  const piles = [...Map.groupBy(marks, (mark) => `${mark.lane} ${Math.round(x(mark.day) / 3)}`).values()];
  svg.replaceChildren(
    ...LANES.map((lane, row) => shape("text", { x: 16, y: TOP + row * LANE + 12 }, lane)),
    ...tick(0, "index"),
    ...ticks.flatMap(([days, label]) => [...tick(-days, `−${label}`), ...tick(+days, `+${label}`)]),
    ...piles.map((pile) => {
      const first = pile.find((mark) => mark.relevant) ?? pile[0];
      const lines = pile.slice(0, 8).map((mark) => `${dayName(mark.day)}: ${mark.text}`);
      const title = shape("title", {}, [...lines, ...(pile.length > 8 ? [`and ${pile.length - 8} more`] : [])].join("\n"));
      const y = TOP + LANES.indexOf(first.lane) * LANE + 3;
      const box = shape("rect", { x: x(first.day) - 3, y, width: 6, height: 11, rx: 2, class: first.relevant ? "relevant" : "" }, title);
      box.onclick = first.open;
      return box;
    }),
  );
}

export class Events {
  constructor(events) {
    this.events = events;
  }

  // Built when it is first shown, since a chart may have many thousands.
  show(query, place) {
    if (!this.rows) {
      this.rows = this.events.map((event) => this.row(event));
      const [head, body] = [element("tr", {}), element("tbody", {})];
      head.append(...["Date", "", "Kind", "Code", "Result"].map((name) => element("th", {}, name)));
      for (const row of this.rows) body.append(row);
      byId("events").append(element("table", {}, element("thead", {}, head), body));
      place ??= this.events.findIndex((event) => event.day >= 0);
    }
    for (const row of this.rows) row.hidden = !row.textContent.toLowerCase().includes(query.trim().toLowerCase());
    this.rows.at(place ?? this.rows.length)?.scrollIntoView({ block: "center" });
  }

  row(event) {
    const high = event.value > event.limit && !["<", "≤"].includes(event.sign);
    const cells = [event.date, dayName(event.day), event.lane, describe(event)].map((text) => element("td", {}, text));
    const className = `${event.day === 0 ? "index" : ""} ${event.topic ? "relevant" : ""}`;
    return element("tr", { className }, ...cells, element("td", { className: high ? "high" : "" }, high ? "▲ " : "", result(event)));
  }
}
