// A list of photographs that sorts, filters and searches. Only the rows in view are in the page.
"use strict";

const ROW_HEIGHT = 72; // As in page.css.
const SPARE_ROWS = 6;
// Browsers cap an element's height. A longer list moves faster than the page scrolls.
const TALLEST = 10_000_000;

const SHOW = {
  all: () => true,
  urgent: (row) => outcomeOf(row) === "flagged" && column.dme_grade[row] !== 1,
  distant: (row) => column.dme_grade[row] === 1,
  pictured: (row) => column.pictured[row],
  ...Object.fromEntries(REPORT.outcomes.map((name) => [name, (row) => outcomeOf(row) === name])),
};
const AGREEING_MARK = { flagged: "yes", negative: "no", ungradable: "ungradable" };
const MARKED = {
  all: () => true,
  unmarked: (row) => !marks.of(row),
  marked: (row) => marks.of(row),
  disputed: (row) => marks.of(row) && marks.of(row) !== AGREEING_MARK[outcomeOf(row)],
};

// `key` is what a field sorts by, upwards unless `first` is -1. Null always sorts last.
const numeric = (title, cell, values, first) => ({ title, cell, key: (row) => values[row], first });
const FIELDS = {
  thumbnail: { title: "", cell: thumbnail },
  name: { title: "Photograph", cell: nameCell, key: (row) => column.source[row] },
  result: { title: "Result", cell: resultCell, key: (row) => row },
  status: { title: "Result", cell: outcomeBadge, key: (row) => row },
  reason: { title: "Reason", cell: caveatOf, key: (row) => column.reason[row] || null },
  grade: {
    title: "Grade",
    cell: (row) => element("span", `grade-${measure.grade(row)} of-${outcomeOf(row)}`, measure.grade(row)),
    key: (row) => column.dme_grade[row] ?? (outcomeOf(row) === "flagged" ? 2 : null),
    first: -1,
  },
  score: numeric("Score", measure.score, column.score, -1),
  lesions: numeric("Lesions", measure.lesions, column.lesions, -1),
  area: numeric("Area", measure.area, column.exudate_area_da, -1),
  nearest: numeric("To fovea", measure.nearest, column.nearest_exudate_dd, 1),
  mark: {
    title: "Your mark",
    cell: (row) => (marks.of(row) ? element("span", "marked", MARK_NAMES[marks.of(row)]) : ""),
    key: (row) => marks.of(row) ?? null,
  },
};

function thumbnail(row) {
  if (!column.pictured[row]) return element("span", "no-picture", "no picture");
  return Object.assign(new Image(), { src: fileOf(row, ".small.jpg"), alt: "" });
}

function nameCell(row) {
  const source = column.source[row];
  const cut = source.lastIndexOf("/") + 1;
  const eye = measure.eye(row) && `${measure.eye(row)} eye`;
  const details = [source.slice(0, cut), eye, ...detailsOf(row).map((pair) => pair.join(" "))];
  return twoLines(element("b", "", source.slice(cut)), details.filter(Boolean).join(" · "), source);
}

function resultCell(row) {
  return twoLines(outcomeBadge(row), caveatOf(row), caveatOf(row));
}

function twoLines(first, second, title) {
  return Object.assign(element("span", "lines", first, element("small", "", second)), { title });
}

class PhotoList {
  #inPage = new Map();

  /** `members` are the rows that belong here, and `fields` the names of the columns. */
  constructor(section, members, fields) {
    Object.assign(this, { section, members, fields, body: $(".rows", section), rows: members });
    this.sorting = { name: fields[2], direction: 1 };
    $(".heading", section).append(...fields.map((name) => this.#heading(name)));
    $(".tools", section).addEventListener("input", () => this.#restart());
    this.body.addEventListener("keydown", (event) => this.#onKey(event));
    for (const name of ["scroll", "resize"]) addEventListener(name, () => this.#draw());
  }

  showOnly(choice) {
    $("[name=show]", this.section).value = choice;
    $("[name=marked]", this.section).value = "all";
    $("input", this.section).value = "";
    this.refresh();
  }

  refresh() {
    const chosen = (selector) => $(selector, this.section).value;
    const tests = [SHOW[chosen("[name=show]")], MARKED[chosen("[name=marked]")], matching(chosen("input"))];
    this.rows = this.#sorted(this.members.filter((row) => tests.every((test) => test(row))));
    const part = this.rows.length < this.members.length ? `${count(this.rows.length)} of ` : "";
    $(".shown", this.section).textContent = `${part}${count(this.members.length)} shown`;
    for (const button of $$(".heading button", this.section)) {
      button.dataset.direction = button.name === this.sorting.name ? this.sorting.direction : "";
    }
    this.height = Math.min(this.rows.length * ROW_HEIGHT, TALLEST);
    this.body.style.height = `${this.height}px`;
    this.body.replaceChildren();
    this.#inPage.clear();
    this.#draw();
  }

  /** Scroll to a row if it is out of sight, and give it the keyboard. */
  focus(row) {
    const place = this.rows.indexOf(row);
    if (place < 0) return;
    const { top, speed } = this.#view();
    const highest = $(".list-head", this.section).offsetHeight;
    const wanted = Math.min(Math.max(place * ROW_HEIGHT - top, highest), innerHeight - ROW_HEIGHT);
    const listTop = place * ROW_HEIGHT - wanted;
    scrollBy(0, this.body.getBoundingClientRect().top + (listTop > 0 ? listTop / speed : listTop));
    this.#draw();
    this.#inPage.get(place)?.focus({ preventScroll: true });
  }

  #restart() {
    this.refresh();
    const above = this.body.getBoundingClientRect().top - $(".list-head", this.section).offsetHeight;
    scrollBy(0, Math.min(above, 0));
  }

  #heading(name) {
    const { title, key, first = 1 } = FIELDS[name];
    if (!key) return element("span", name);
    const button = Object.assign(element("button", name, title), { name });
    button.onclick = () => {
      const direction = this.sorting.name === name ? -this.sorting.direction : first;
      this.sorting = { name, direction };
      this.#restart();
    };
    return button;
  }

  #sorted(rows) {
    const { name, direction } = this.sorting;
    const keys = ALL_ROWS.map(FIELDS[name].key);
    const known = rows.filter((row) => keys[row] !== null);
    known.sort((a, b) => (keys[a] < keys[b] ? -direction : keys[a] > keys[b] ? direction : 0));
    return known.concat(rows.filter((row) => keys[row] === null));
  }

  /** `top` is how far down the list, at its full length, the top of the window lies. */
  #view() {
    const scrolled = -this.body.getBoundingClientRect().top;
    const cut = this.rows.length * ROW_HEIGHT - this.height;
    const range = Math.max(this.height - innerHeight, 1);
    const shift = cut * Math.min(Math.max(scrolled / range, 0), 1);
    return { top: scrolled + shift, shift, speed: 1 + cut / range };
  }

  #draw() {
    if (this.section.hidden) return;
    const { top, shift } = this.#view();
    const first = Math.max(Math.floor(top / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = Math.min(Math.ceil((top + innerHeight) / ROW_HEIGHT) + SPARE_ROWS, this.rows.length);
    for (const [place, node] of this.#inPage) {
      if (place < first || place >= end) {
        node.remove();
        this.#inPage.delete(place);
      }
    }
    // From the bottom up, so that the page's order, which the Tab key follows, is the list's.
    for (let place = end - 1, below = null; place >= first; place--) {
      if (!this.#inPage.has(place)) {
        this.#inPage.set(place, this.body.insertBefore(this.#link(place), below));
      }
      below = this.#inPage.get(place);
      below.style.top = `${place * ROW_HEIGHT - shift}px`;
    }
  }

  #link(place) {
    const row = this.rows[place];
    const cells = this.fields.map((name) => element("span", name, FIELDS[name].cell(row)));
    const link = element("a", "row", ...cells);
    // A file that has not been read has no id, and nothing to show.
    if (column.photo_id[row]) link.href = `#${this.section.dataset.tab}/${column.photo_id[row]}`;
    link.tabIndex = 0;
    link.dataset.place = place;
    return link;
  }

  #onKey(event) {
    const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    this.focus(this.rows[Number(event.target.dataset.place) + step]);
  }
}
