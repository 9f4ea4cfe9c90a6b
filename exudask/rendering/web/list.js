// The list of photographs. Only the rows in view are in the page.
"use strict";

const ROW_HEIGHT = 72; // As in list.css.
const SPARE_ROWS = 6;
// Browsers cap an element's height. A longer list moves faster than the page scrolls.
const TALLEST = 8_000_000;

const CELLS = {
  ...measure,
  thumbnail,
  who(row) {
    const [who, others] = namesOf(row);
    return twoLines(element("b", "", who), joined([others, ...detailsOf(row).map((pair) => pair.join(" ")), folderOf(row)]));
  },
  order: (row) => twoLines(outcomeBadge(row), joined([groundsOf(row).slice(0, 2).join(", "), caveatOf(row)], "; ")),
  dme_grade: (row) => element("span", row.verdict === "yes" ? `grade grade-${row.dme_grade}` : "", measure.dme_grade(row)),
  mark(row) {
    const own = marks.of(row.photo_id);
    return twoLines(own ? element("span", "marked", MARK_NAMES[own]) : "", row.disputed ? "to decide" : "");
  },
};
const FIELDS = $$(".heading > *").map((heading) => heading.dataset.field);

function twoLines(first, second) {
  return element("span", "lines", first, Object.assign(element("small", "", second), { title: second }));
}

class PhotoList {
  section = $("[data-tab=list]");
  body = $(".rows");
  sequence = new Sequence();
  /** The place of the one row that the Tab key reaches. It stays in the page. */
  #active = 0;
  #inPage = new Map();

  constructor() {
    const input = $("input", this.section);
    // A search looks everywhere, so that no photograph of a patient is overlooked.
    input.oninput = () => address.change({ search: input.value, ...(!address.view.search && { show: "all", marked: "all" }) });
    input.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      this.focus(0);
    };
    for (const menu of $$("select", this.section)) menu.onchange = () => address.change({ [menu.name]: menu.value });
    for (const button of $$(".heading button")) {
      const [first, second] = (button.value === "down" ? ["-", ""] : ["", "-"]).map((sign) => sign + button.name);
      button.onclick = () => address.change({ sort: address.view.sort === first ? second : first });
    }
    for (const name of ["scroll", "resize"]) addEventListener(name, () => this.draw());
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  showChoices(view) {
    for (const control of $$("input, select", this.section)) {
      if (control.value !== view[control.name]) control.value = view[control.name];
    }
    for (const button of $$(".heading button")) {
      button.dataset.direction = { [button.name]: "up", [`-${button.name}`]: "down" }[view.sort] ?? "";
    }
  }

  /** With `fromTop`, it is another list than before. */
  show(sequence, fromTop) {
    this.sequence = sequence;
    this.body.ariaBusy = false;
    $(".shown").textContent = `${count(sequence.total)} shown`;
    this.height = Math.min(sequence.total * ROW_HEIGHT, TALLEST);
    this.body.style.height = `${this.height}px`;
    this.body.classList.toggle("empty", !sequence.total);
    this.#active = fromTop ? 0 : Math.max(Math.min(this.#active, sequence.total - 1), 0);
    if (fromTop) scrollBy(0, Math.min(this.body.getBoundingClientRect().top - $(".list-head").offsetHeight, 0));
    this.redraw();
  }

  redraw() {
    const hadFocus = this.body.contains(document.activeElement);
    this.body.replaceChildren();
    this.#inPage.clear();
    this.draw();
    if (hadFocus) this.#inPage.get(this.#active)?.focus({ preventScroll: true });
  }

  /** Scroll to a row if it is out of sight, and give it the keyboard. */
  async focus(wanted = this.#active, { scroll = true } = {}) {
    const place = Math.min(Math.max(wanted, 0), this.sequence.total - 1);
    if (place < 0) return $("input", this.section).focus();
    this.#active = place;
    if (!this.sequence.at(place)) await this.sequence.load(place);
    if (place !== this.#active) return;
    if (scroll) this.#reveal(place);
    this.draw();
    this.#inPage.get(place)?.focus({ preventScroll: true });
  }

  draw() {
    if (this.section.hidden || !this.sequence.total) return;
    const [{ top, shift }, { sequence }] = [this.#view(), this];
    const first = Math.max(Math.floor(top / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = Math.min(Math.ceil((top + innerHeight) / ROW_HEIGHT) + SPARE_ROWS, sequence.total);
    const inView = Array.from({ length: Math.max(end - first, 0) }, (_, step) => first + step);
    if (!inView.every((place) => sequence.at(place))) this.#fetchSoon(first, end);
    const places = new Set([...inView, this.#active].filter((place) => sequence.at(place)).sort((a, b) => b - a));
    for (const [place, node] of this.#inPage) {
      if (places.has(place)) continue;
      node.remove();
      this.#inPage.delete(place);
    }
    // From the bottom up, so that the page's order is the list's.
    let below = null;
    for (const place of places) {
      if (!this.#inPage.has(place)) this.#inPage.set(place, this.body.insertBefore(this.#link(place), below));
      below = this.#inPage.get(place);
      below.style.top = `${place * ROW_HEIGHT - shift}px`;
      below.tabIndex = place === this.#active ? 0 : -1;
    }
  }

  /** Dragging the scroll bar passes many pages that nobody wants. */
  #fetchSoon(first, end) {
    clearTimeout(this.timer);
    const { sequence } = this;
    this.timer = setTimeout(async () => {
      await sequence.load(first, end);
      if (sequence.at(first) && sequence.at(end - 1)) this.draw();
    }, 30);
  }

  #reveal(place) {
    const { top, speed } = this.#view();
    const highest = $(".list-head").offsetHeight;
    const wanted = Math.min(Math.max(place * ROW_HEIGHT - top, highest), innerHeight - ROW_HEIGHT);
    const listTop = place * ROW_HEIGHT - wanted;
    scrollBy(0, this.body.getBoundingClientRect().top + (listTop > 0 ? listTop / speed : listTop));
  }

  /** `top` is how far down the list, at its full length, the top of the window lies. */
  #view() {
    const scrolled = -this.body.getBoundingClientRect().top;
    const cut = this.sequence.total * ROW_HEIGHT - this.height;
    const range = Math.max(this.height - innerHeight, 1);
    const shift = cut * Math.min(Math.max(scrolled / range, 0), 1);
    return { top: scrolled + shift, shift, speed: 1 + cut / range };
  }

  #link(place) {
    const row = this.sequence.at(place);
    const link = element("a", "row", ...FIELDS.map((name) => element("span", name, CELLS[name](row))));
    // A file that has not been read has no id, and nothing to show.
    if (row.photo_id) link.href = address.with({ eye: (link.dataset.eye = row.photo_id) });
    link.dataset.place = place;
    link.onfocus = () => {
      this.#active = place;
      if (link.matches(":focus-visible") && this.tabbing) this.#reveal(place);
    };
    return link;
  }

  #onKey(event) {
    this.tabbing = event.key === "Tab";
    const isBusy = this.section.hidden || address.view.eye || event.target.matches("input, select");
    if (isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
    const [key, screenful] = [keyOf(event), Math.floor(innerHeight / ROW_HEIGHT) - 2];
    const step = {
      ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: screenful, PageUp: -screenful, Home: -Infinity, End: Infinity,
    }[key];
    if (!step && key !== "/") return;
    event.preventDefault();
    const isInside = this.body.contains(event.target) || Math.abs(step) > 1;
    if (step) this.focus(this.#active + (isInside ? step : 0));
    else $("input", this.section).select();
  }
}
