// Where a report's pages get their rows: from rows.js. Its lists are those of listing.py.
"use strict";

class DiskSource {
  #columns = ROWS.columns;
  #all = this.#columns.photo_id.map((_, row) => row);
  #disputed = new Set(ROWS.disputed);
  #listed = {};
  #folded = {};
  #byId;

  constructor() {
    marks.adoptEarlier((id) => this.#positionOf(id) !== undefined);
    marks.learn(ROWS.marks);
    addEventListener("storage", () => marks.learn(ROWS.marks));
  }

  async rows(query, start) {
    if (this.#listed.query !== query) this.#listed = { query, ...this.#list(query) };
    const { found, place } = this.#listed;
    const rows = found.slice(start, start + PAGE).map((row) => this.#row(row));
    return { rows, place, total: found.length, to_decide: this.#disputed.size };
  }

  /** Every row of this photograph's patient. */
  async visits(id) {
    const [own, { person }] = [this.#positionOf(id), this.#columns];
    const rows = person[own] >= 0 ? this.#all.filter((row) => person[row] === person[own]) : [own];
    return own === undefined ? [] : rows.map((row) => this.#row(row));
  }

  nameOf(id) {
    return this.#columns.source[this.#positionOf(id)];
  }

  /** Marks of photographs that a narrowed report leaves out are not its business. */
  get unsaved() {
    return marks.waiting.filter((mark) => this.#positionOf(mark.photo_id) !== undefined);
  }

  get trouble() {
    return marks.kept ? "" : "This browser is not keeping marks: download them before you close or reload the page.";
  }

  stateOf(mark) {
    return marks.isWaiting(mark) ? "Only in this browser" : "Saved in the store";
  }

  #positionOf(id) {
    this.#byId ??= new Map(this.#all.map((row) => [this.#columns.photo_id[row], row]));
    return id ? this.#byId.get(id) : undefined;
  }

  #row(row) {
    return { ...rowAt(this.#columns, row), disputed: this.#disputed.has(this.#columns.photo_id[row]) };
  }

  #list({ show, marked, search, sort, eye, keep }) {
    const { kinds, photo_id, verdict } = this.#columns;
    const bit = 1 << REPORT.kinds.indexOf(show);
    const tests = [(row) => kinds[row] & bit, ...this.#terms(search).map((term) => this.#matching(term))];
    const found = this.#sorted(this.#all.filter((row) => tests.every((test) => test(row))), sort);
    const isKept = {
      all: () => true,
      unmarked: (row) => !marks.of(photo_id[row]),
      marked: (row) => marks.of(photo_id[row]),
      against: (row) => ![verdict[row], ""].includes(marks.of(photo_id[row])),
      disputed: (row) => this.#disputed.has(photo_id[row]),
    }[marked];
    const at = eye ? found.findIndex((row) => photo_id[row] === eye) : -1;
    const place = at < 0 ? -1 : found.slice(0, at).filter(isKept).length;
    return { found: found.filter((row, each) => isKept(row) || (keep && each === at)), place };
  }

  /** What is unknown comes last, either way round. */
  #sorted(rows, sort) {
    const [name, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
    const keys = name === "order" ? this.#all : this.#columns[name];
    const known = rows.filter((row) => keys[row] !== null).sort((a, b) => sign * (keys[a] - keys[b]));
    return known.concat(rows.filter((row) => keys[row] === null));
  }

  #terms(search) {
    const whole = search.normalize().toLowerCase().trim();
    const words = whole.split(/\s+/).filter(Boolean);
    return words.length > 1 && this.#patients.includes(whole) ? [whole] : words;
  }

  /** A patient's id finds that patient alone, and a number never part of a longer one. */
  #matching(term) {
    const patients = this.#patients;
    if (patients.includes(term)) return (row) => patients[row] === term;
    const plain = term.replaceAll(/[!-/:-@[-`{-~]/g, "\\$&");
    const pattern = RegExp(`${/^\d/.test(term) ? "(^|\\D)" : ""}${plain}${/\d$/.test(term) ? "(\\D|$)" : ""}`);
    const texts = this.#texts(Object.values(SIDES).includes(term)); // A reason may speak of the other eye.
    return (row) => pattern.test(texts[row]) || this.#columns.photo_id[row] === term;
  }

  get #patients() {
    return (this.#folded.patients ??= this.#columns.patient.map((name) => name.toLowerCase()));
  }

  #texts(namesOnly) {
    const others = namesOnly ? [] : ["reason", "camera", ...REPORT.given.map((_, n) => `given${n}`)];
    const names = ["source", "patient", "side", ...others];
    const textOf = (row) => names.map((name) => this.#columns[name][row]).join(" ").toLowerCase();
    return (this.#folded[names] ??= this.#all.map(textOf));
  }
}

const source = new DiskSource();
