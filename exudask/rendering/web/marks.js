// The reader's marks. The browser keeps them by photo_id, so they outlive a report.
"use strict";

const MARK_NAMES = { yes: "Exudates", no: "None", ungradable: "Ungradable" };

class Marks extends EventTarget {
  static PREFIX = "exudask mark ";
  #byId = new Map();

  constructor() {
    super();
    this.#load();
    addEventListener("storage", () => this.#load()); // Another tab has marked something.
  }

  /** "yes", "no", "ungradable" or undefined. */
  of(row) {
    return this.#byId.get(column.photo_id[row])?.exudates;
  }

  /** The marked rows of this report. */
  get rows() {
    return this.#byId.size ? ALL_ROWS.filter((row) => this.of(row)) : [];
  }

  get notDownloaded() {
    return this.rows.filter((row) => !this.#byId.get(column.photo_id[row]).downloaded).length;
  }

  /** Giving a row the mark that it has takes the mark away. */
  toggle(row, exudates) {
    const markedAt = new Date().toISOString().replace(/\.\d+/, "");
    const mark = this.of(row) === exudates ? null : { exudates, markedAt, run: REPORT.run };
    this.#change([row], () => mark);
  }

  removeAll() {
    this.#change(this.rows, () => null);
  }

  download() {
    const lines = this.rows.map((row) => {
      const { exudates, markedAt, run } = this.#byId.get(column.photo_id[row]);
      const cells = [column.photo_id[row], column.source[row], exudates, markedAt, run];
      return `${cells.map(csvCell).join(",")}\r\n`;
    });
    const header = "\ufeffphoto_id,source,exudates,marked_at,run\r\n";
    const link = element("a", "");
    link.href = URL.createObjectURL(new Blob([header, ...lines], { type: "text/csv" }));
    link.download = `marks-${new Date().toISOString().slice(0, 10)}.csv`;
    link.click();
    this.#change(this.rows, (mark) => ({ ...mark, downloaded: true }));
  }

  #change(rows, changed) {
    for (const id of rows.map((row) => column.photo_id[row])) {
      const mark = changed(this.#byId.get(id));
      if (mark) this.#byId.set(id, mark);
      else this.#byId.delete(id);
      this.#inStorage((storage) => {
        if (mark) storage.setItem(Marks.PREFIX + id, JSON.stringify(mark));
        else storage.removeItem(Marks.PREFIX + id);
      });
    }
    this.dispatchEvent(new Event("change"));
  }

  #load() {
    this.#inStorage((storage) => {
      const ours = Object.entries(storage).filter(([key]) => key.startsWith(Marks.PREFIX));
      const parse = ([key, text]) => [key.slice(Marks.PREFIX.length), JSON.parse(text)];
      this.#byId = new Map(ours.map(parse));
    });
    this.dispatchEvent(new Event("change"));
  }

  /** Storage may be full or switched off. Marks then last as long as the page, which says so. */
  #inStorage(use) {
    try {
      use(localStorage);
    } catch {
      $("#no-storage").hidden = false;
    }
  }
}

/** A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
function csvCell(text) {
  const inert = /^(\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

const marks = new Marks();
