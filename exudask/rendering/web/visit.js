// A patient's visit, with both eyes together and the visit before it: as a strip, or at full size.
"use strict";

/** A visit is one patient's photographs of one day. Undated ones stand apart, and follow none. */
function visitsOf(row, theirs) {
  const on = (day) => theirs.filter((each) => each.taken_at === day);
  const earlier = theirs.map((each) => each.taken_at).filter((day) => day && day < (row.taken_at ?? ""));
  const previous = earlier.sort().at(-1);
  const visits = [[row.taken_at ? `This visit, ${row.taken_at}` : "Date unknown", on(row.taken_at)]];
  return previous ? [...visits, [`Previous, ${previous}`, on(previous)]] : visits;
}

class VisitView {
  box = $("#visit");
  enlarged = false;
  #theirs = [];
  #cards = [];

  /** `layers` are the stage's. */
  constructor(layers) {
    this.layers = layers;
    new ResizeObserver(() => this.paint()).observe(this.box);
  }

  /** Another patient's eyes go at once. */
  async show(row) {
    this.row = row;
    if (!this.#theirs.some((each) => each.photo_id === row.photo_id)) {
      this.#cards = this.#theirs = [];
      this.box.replaceChildren();
      const theirs = await source.visits(row.photo_id);
      if (row !== this.row) return;
      this.#theirs = theirs;
    }
    this.draw();
  }

  enlarge(enlarged) {
    this.enlarged = enlarged;
    $("#eye").classList.toggle("whole-visit", enlarged);
    $("#whole-visit").setAttribute("aria-pressed", enlarged);
    this.draw();
  }

  draw() {
    const isAlone = this.#theirs.length < 2 && !this.row.patient;
    this.box.hidden = $("#whole-visit").hidden = isAlone && !this.enlarged;
    this.#cards = [];
    this.box.replaceChildren(...visitsOf(this.row, this.#theirs).map((visit) => this.#visit(...visit)));
    this.paint();
  }

  paint() {
    for (const [box, row] of this.#cards) paintWhole(box, row, ".jpg", this.layers);
  }

  /** The right eye comes first, as one faces the patient. A missing eye is said to be missing. */
  #visit(title, rows) {
    const eyes = ["right", "left", ""].flatMap((side) => {
      const cards = rows.filter((row) => sideOf(row) === side).map((row) => this.#card(row));
      return cards.length || !side || !rows.every(sideOf) ? cards : element("p", "missing", `No ${side} eye here`);
    });
    return element("section", "", element("h3", "", title), element("div", "eyes", ...eyes));
  }

  #card(row) {
    const isPainted = this.enlarged && row.pictured;
    const box = element("div", "picture", ...(isPainted ? [element("canvas", ""), element("canvas", "")] : [thumbnail(row)]));
    if (isPainted) this.#cards.push([box, row]);
    const card = element("button", "", box, element("span", "", inWords(eyeOf(row) || "side unknown")), outcomeBadge(row));
    card.title = row.source;
    card.disabled = !row.photo_id;
    card.setAttribute("aria-current", row.photo_id === this.row.photo_id);
    card.onclick = () => {
      this.enlarge(false);
      address.change({ eye: row.photo_id });
    };
    return card;
  }
}
