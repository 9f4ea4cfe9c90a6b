// The view, which the address mirrors: so it survives a reload, and Back undoes a step of it.
"use strict";

class Address extends EventTarget {
  static DEFAULTS = {
    tab: "list",
    show: REPORT.blind ? "all" : "judged",
    marked: "all",
    search: "",
    sort: REPORT.blind ? "who" : "order",
    eye: "",
  };
  #leaving = false;

  constructor() {
    super();
    this.#read();
    addEventListener("popstate", () => {
      this.#leaving = false;
      this.#read();
      this.dispatchEvent(new Event("change"));
    });
  }

  with(changes) {
    const pairs = Object.entries({ ...this.view, ...changes });
    return `#${new URLSearchParams(pairs.filter(([name, value]) => value !== Address.DEFAULTS[name]))}`;
  }

  /** Change the view within one step of the browser's history. */
  change(changes) {
    if (this.#leaving) return;
    Object.assign(this.view, changes);
    this.dispatchEvent(new Event("change"));
    history.replaceState(history.state, "", this.with({}));
  }

  /** However many eyes follow, they are one step, which closing takes back. */
  openEye(eye) {
    history.pushState({ overList: true }, "", this.with({ eye }));
    this.change({ eye });
  }

  closeEye() {
    if (!history.state?.overList) return this.change({ eye: "" });
    if (!this.#leaving) history.back();
    this.#leaving = true;
  }

  #read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const offered = (selector, name) => $$(selector).map((node) => node.getAttribute(name));
    const sorts = offered(".heading button", "name");
    const allowed = {
      tab: offered("[data-tab]", "data-tab"),
      show: offered("[name=show] option", "value"),
      marked: offered("[name=marked] option", "value"),
      sort: [...sorts, ...sorts.map((name) => `-${name}`)],
    };
    this.view = { ...Address.DEFAULTS };
    for (const [name, value] of given) {
      if (Object.hasOwn(this.view, name) && (allowed[name]?.includes(value) ?? true)) this.view[name] = value;
    }
  }
}

const address = new Address();
