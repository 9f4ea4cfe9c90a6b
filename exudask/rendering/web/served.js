// Where the reading room's pages get their rows, and send their marks: the server.
"use strict";

const RETRY_AFTER = 2000;
const NO_SERVER = "The server does not answer. Start exudask review again, and open its new address.";

class ServedSource {
  // One object for each photograph, so that all who hold a row see it change.
  #byId = new Map();
  #sending = false;
  #failure = "";
  #refusal = "";

  constructor() {
    marks.addEventListener("change", () => this.#send());
    queueMicrotask(() => this.#send());
  }

  async rows(query, start) {
    const block = await (await ask(`rows/${start}?${new URLSearchParams(query)}`)).json();
    return { ...block, rows: this.#learn(block) };
  }

  /** Every row of this photograph's patient. */
  async visits(id) {
    try {
      return this.#learn(await (await ask(`visits/${encodeURIComponent(id)}`)).json());
    } catch (error) {
      if (error.status === 404) return [];
      throw error;
    }
  }

  nameOf(id) {
    return this.#byId.get(id)?.source ?? "";
  }

  get unsaved() {
    return marks.waiting;
  }

  get trouble() {
    if (!this.#failure) return this.#refusal;
    const fate = marks.kept ? "This browser keeps what is not saved, and sends it then." : "Download your marks now.";
    return `Not saved: ${counted(this.unsaved.length, "mark")}. ${this.#failure} ${fate}`;
  }

  stateOf(mark) {
    return !marks.isWaiting(mark) ? "Saved" : this.#failure ? "Not saved" : "Saving…";
  }

  #learn({ columns, marks: stored, disputed }) {
    marks.learn(stored);
    return columns.photo_id.map((id, place) => {
      const row = Object.assign(this.#byId.get(id) ?? {}, rowAt(columns, place), { disputed: disputed.includes(id) });
      if (id) this.#byId.set(id, row);
      return row;
    });
  }

  /** One at a time, in order, until each is saved or refused. */
  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    for (let mark; (mark = marks.waiting[0]); ) {
      const failure = await this.#save(mark);
      const isNews = !failure || failure !== this.#failure;
      this.#failure = failure;
      if (isNews) marks.changed();
      if (failure) await new Promise((done) => setTimeout(done, RETRY_AFTER));
    }
    this.#sending = false;
  }

  /** Gives the reason to try again, if there is one. */
  async #save(mark) {
    try {
      const request = { method: "POST", body: JSON.stringify(mark), signal: AbortSignal.timeout(30_000) };
      this.#learn(await (await ask("marks", request)).json());
      marks.learn([mark]); // A blind reader's withdrawal is not sent back.
      this.#refusal = "";
    } catch (error) {
      if (![400, 404].includes(error.status)) return error.status ? error.message : NO_SERVER;
      this.#refusal = `The mark of ${this.nameOf(mark.photo_id) || "a photograph"} was not saved. ${error.message}`;
      marks.drop(mark);
    }
    return "";
  }
}

/** A refusal means that another server now has this port. */
async function ask(address, request) {
  const response = await fetch(address, request).catch(() => null);
  if (!response || response.status === 403) throw new ServerError(NO_SERVER);
  if (response.ok) return response;
  throw Object.assign(new ServerError(await response.text()), { status: response.status });
}

const source = new ServedSource();
