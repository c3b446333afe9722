// Pages are built from nodes, never from markup, so a note's text stays text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== undefined));
  return made;
}

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function dayName(day) {
  if (day === null || day === undefined) return "no date";
  return day === 0 ? "index date" : `day ${day > 0 ? "+" : "−"}${Math.abs(day)}`;
}
