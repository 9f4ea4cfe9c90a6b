// One list's rows, fetched a page at a time. Marking does not move them under the reader.
"use strict";

const PAGE = 250; // As in room.py.

class Sequence {
  total = 0;
  #rows = new Map();
  #places = new Map();
  #pages = new Map();

  /** `fetchPage` gives the page that starts at a place. `onStale` hears that the list has changed. */
  constructor(fetchPage, onStale = () => {}) {
    Object.assign(this, { fetchPage, onStale });
  }

  /** A list of the source's, with the rows round its `eye` at hand. */
  static async open(query, onStale) {
    const own = { ...query, opened: Math.random() };
    const sequence = new Sequence((start) => source.rows(own, start), onStale);
    await sequence.load(0);
    await sequence.load(sequence.first.place);
    return sequence;
  }

  /** Undefined until it is loaded. */
  at(place) {
    return this.#rows.get(place);
  }

  placeOf(id) {
    return this.#places.get(id);
  }

  async load(start, end = start + 1) {
    for (let page = Math.max(Math.floor(start / PAGE), 0); page * PAGE < end; page++) {
      if (page && page * PAGE >= this.total) return;
      if (!this.#pages.has(page)) this.#pages.set(page, this.#loadPage(page));
      await this.#pages.get(page);
    }
  }

  /** The nearest row in that direction that can be opened. A file that is not read yet has no id. */
  async neighbour(place, step) {
    do {
      place += step;
      await this.load(place);
    } while (this.at(place)?.photo_id === "");
    return this.at(place);
  }

  async #loadPage(page) {
    const reply = await this.fetchPage(page * PAGE).catch((error) => {
      this.#pages.delete(page);
      throw error;
    });
    this.first ??= reply;
    if (reply.version !== this.first.version || reply.total !== this.first.total) return this.onStale();
    this.total = reply.total;
    reply.rows.forEach((row, step) => {
      this.#rows.set(page * PAGE + step, row);
      this.#places.set(row.photo_id, page * PAGE + step);
    });
  }
}
