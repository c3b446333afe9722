// Sends drafts and answers, one at a time. "Saved" is shown only once the server has said so.

import { byId } from "./dom.js";

const [PAUSE, RETRY, TICK, IDLE] = [300, 3000, 1000, 180_000]; // milliseconds
const csrf = document.querySelector("meta[name=csrf]").content;

export function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

function post(address, body, keepalive = false) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": csrf };
  return fetch(address, { method: "POST", headers, body: JSON.stringify(body), keepalive });
}

export class Saver {
  constructor(address, task, saved) {
    Object.assign(this, { address, task, saved, edits: 0, kept: 0, seconds: 0, queue: Promise.resolve() });
    addEventListener("beforeunload", (event) => this.edits > this.kept && event.preventDefault());
    addEventListener("pagehide", () => this.sendTime());
    this.keepTime();
  }

  changed() {
    this.edits += 1;
    byId("saved").textContent = "Saving…";
    this.later(PAUSE);
  }

  later(wait) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(false), wait);
  }

  save(final) {
    clearTimeout(this.timer);
    return (this.queue = this.queue.then(() => this.send(final)));
  }

  async send(final) {
    const { edits, task } = this;
    if (!final && edits === this.kept) return true;
    try {
      if (final) await this.sendTime();
      const response = await post(this.address, { answer: task.answer, revision: task.revision, basis: task.basis, final });
      const reply = await response.json();
      if (response.status === 503) this.later(RETRY); // the store is busy, or its disk is full
      if (!response.ok) return this.failed(response.status === 401 ? `${reply.error} Reload to sign in: your last saved draft is kept.` : reply.error);
      [task.revision, this.kept] = [reply.revision, edits];
      showProblem("");
      if (edits === this.edits) this.saved(reply.verdict, final);
      return true;
    } catch {
      this.later(RETRY);
      return this.failed("The server does not answer. Keep this page open, and it will try to save your draft again.");
    }
  }

  failed(text) {
    showProblem(text);
    byId("saved").textContent = "Not saved";
    return false;
  }

  // Time counts while the page is in view and someone is at it.
  keepTime() {
    let active = Date.now();
    for (const kind of ["keydown", "pointermove", "wheel"]) addEventListener(kind, () => (active = Date.now()), { passive: true });
    setInterval(() => {
      if (!document.hidden && Date.now() - active < IDLE) this.seconds += TICK / 1000;
      if (this.seconds >= 60) this.sendTime();
    }, TICK);
    // A chart is not left on an unattended screen: by now the sign-in has lapsed.
    setInterval(() => Date.now() - active > 35 * 60_000 && this.edits === this.kept && location.assign("/"), 60_000);
  }

  async sendTime() {
    const seconds = this.seconds;
    this.seconds = 0;
    if (seconds) await post(`${this.address}/time`, { seconds }, true).catch(() => {});
  }
}
