// Marks, as a history. The browser holds each new one until the store is known to have it.
"use strict";

const WITHDRAWN = "withdrawn";

class Marks extends EventTarget {
  static PREFIX = `exudask ${REPORT.store} `;
  static READER = "exudask reader";
  reader = REPORT.reader;
  /** Whether the browser's storage works. */
  kept = true;
  #byPhoto = new Map();
  #waiting = new Map();

  constructor() {
    super();
    this.#load();
    addEventListener("storage", () => this.#load()); // Another tab has marked something.
  }

  /** The marks that the store is not known to have, oldest first. */
  get waiting() {
    return [...this.#waiting.values()].sort((a, b) => a.at - b.at);
  }

  /** Each reader's last mark of a photograph, withdrawals included. */
  latest(id) {
    const inOrder = [...(this.#byPhoto.get(id)?.values() ?? [])].sort((a, b) => a.at - b.at);
    return new Map(inOrder.map((mark) => [mark.reader, mark]));
  }

  /** This reader's "yes", "no" or "ungradable", or "". */
  of(id) {
    const said = this.#byPhoto.has(id) && this.latest(id).get(this.reader)?.exudates;
    return said && said !== WITHDRAWN ? said : "";
  }

  isWaiting(mark) {
    return this.#waiting.has(keyOfMark(mark));
  }

  /** Marking again as before changes nothing. Says whether it changed. */
  add(id, exudates, more = {}) {
    this.reader ??= this.askName();
    const { exudates: before = WITHDRAWN, decides = false } = this.latest(id).get(this.reader) ?? {};
    if (exudates === before && !more.decides && (more.decides ?? decides) === decides) return false;
    const at = Math.max(Date.now(), ...[...this.latest(id).values()].map((mark) => mark.at + 1));
    const mark = { photo_id: id, at, reader: this.reader, exudates, run: REPORT.run, blind: REPORT.blind, ...more };
    this.#keep(mark);
    this.changed();
    return true;
  }

  /** The first release kept marks under other keys, and with no reader. None may be lost. */
  adoptEarlier(isOurs) {
    this.#inStorage((storage) => {
      for (const [key, text] of Object.entries(storage)) {
        const photo_id = key.match(/^exudask mark (.+)/)?.[1];
        const { exudates, markedAt, run, downloaded } = isOurs(photo_id) ? JSON.parse(text) : {};
        if (!exudates || downloaded) continue;
        this.#keep({ photo_id, at: Date.parse(markedAt), reader: "unnamed", exudates, run });
        if (this.kept) storage.removeItem(key);
      }
    });
  }

  /** These are in the store. */
  learn(stored) {
    for (const mark of stored) {
      if (this.isWaiting(mark)) this.drop(mark);
      this.#remember(mark);
    }
  }

  drop(mark) {
    this.#forget(mark);
    this.#inStorage((storage) => storage.removeItem(keyOfMark(mark)));
  }

  /** Readers need names, or one's mark would replace another's. */
  askName() {
    const answer = prompt("Your name or initials, to go with your marks:", this.reader ?? "");
    const unnamed = `reader-${Math.random().toString(36).slice(2, 8)}`;
    this.reader = answer?.trim().split(/\s+/).join(" ") || this.reader || unnamed;
    this.#inStorage((storage) => storage.setItem(Marks.READER, this.reader));
    return this.reader;
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  #remember(mark) {
    if (!this.#byPhoto.has(mark.photo_id)) this.#byPhoto.set(mark.photo_id, new Map());
    this.#byPhoto.get(mark.photo_id).set(keyOfMark(mark), mark);
  }

  #keep(mark) {
    this.#wait(mark);
    this.#inStorage((storage) => storage.setItem(keyOfMark(mark), JSON.stringify(mark)));
  }

  #wait(mark) {
    this.#remember(mark);
    this.#waiting.set(keyOfMark(mark), mark);
  }

  #forget(mark) {
    this.#waiting.delete(keyOfMark(mark));
    this.#byPhoto.get(mark.photo_id).delete(keyOfMark(mark));
  }

  #load() {
    if (!this.kept) return;
    this.#inStorage((storage) => {
      this.reader ??= storage.getItem(Marks.READER);
      for (const mark of this.waiting) this.#forget(mark);
      for (const [key, text] of Object.entries(storage)) {
        const mark = key.startsWith(Marks.PREFIX) && JSON.parse(text);
        if (mark && (!SERVED || mark.reader === this.reader)) this.#wait(mark);
      }
    });
    this.changed();
  }

  /** Storage may be full or switched off. Marks then last as long as the page, which says so. */
  #inStorage(use) {
    try {
      use(localStorage);
    } catch {
      this.kept = false;
    }
  }
}

const keyOfMark = ({ photo_id, at, reader }) => `${Marks.PREFIX}${photo_id} ${at} ${reader}`;
const marks = new Marks();

/** A page cannot tell whether a download was saved, so this changes nothing. */
function downloadMarks(waiting) {
  const lines = waiting.map(({ photo_id, exudates, reader, at, run }) => {
    const cells = [photo_id, source.nameOf(photo_id), exudates, reader, new Date(at).toISOString(), run];
    return `${cells.map(csvCell).join(",")}\r\n`;
  });
  const header = "\ufeffphoto_id,source,exudates,reader,marked_at,run\r\n";
  const link = element("a", "");
  link.href = URL.createObjectURL(new Blob([header, ...lines], { type: "text/csv" }));
  link.download = `marks-${marks.reader}-${new Date().toISOString().replaceAll(/[-:.]/g, "")}.csv`;
  link.click();
}

/** A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
function csvCell(text) {
  const inert = /^(\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}
