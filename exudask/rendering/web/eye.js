// The view of one eye: its picture, measurements and mark.
"use strict";

const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const PAN_STEP = 120;
const ZOOM_STEP = 1.5;

class EyeView {
  dialog = $("#eye");
  stage = new Stage($("#stage"), (scale) => ($("#actual").textContent = `${Math.round(100 * scale)} %`));

  /** `go` is called with the row to move to, or with none to close the view. */
  constructor(go) {
    const { stage } = this;
    const actions = {
      close: () => go(),
      previous: () => go(this.#neighbour(-1)),
      next: () => go(this.#neighbour(1)),
      fit: () => stage.fit(),
      macula: () => stage.showMacula(),
      actual: () => stage.zoomTo(1),
      "zoom-in": () => stage.zoomBy(ZOOM_STEP),
      "zoom-out": () => stage.zoomBy(1 / ZOOM_STEP),
    };
    for (const [id, action] of Object.entries(actions)) $(`#${id}`).onclick = action;
    for (const button of $$("[data-layer]")) {
      button.onclick = () => {
        const { layer } = button.dataset;
        stage.layers[layer] = !stage.layers[layer];
        button.setAttribute("aria-pressed", stage.layers[layer]);
        stage.repaint();
      };
    }
    for (const button of $$("[data-mark]")) {
      button.onclick = () => marks.toggle(this.row, button.dataset.mark);
    }
    this.dialog.oncancel = actions.close; // A tablet's back gesture.
    marks.addEventListener("change", () => this.#showMark());
    addEventListener("keydown", (event) => this.dialog.open && this.#onKey(event));
  }

  /** `sequence` holds the rows that previous and next move through. */
  show(row, sequence) {
    Object.assign(this, { row, sequence: sequence.includes(row) ? sequence : [row] });
    if (!this.dialog.open) this.dialog.showModal();
    const place = this.sequence.indexOf(row) + 1;
    $("#eye-name").textContent = $("#eye-name").title = column.source[row];
    $("#eye-place").textContent = `${count(place)} of ${count(this.sequence.length)}`;
    $("#previous").disabled = this.#neighbour(-1) === undefined;
    $("#next").disabled = this.#neighbour(1) === undefined;
    $("#eye-outcome").replaceChildren(outcomeBadge(row));
    $("#eye-reason").textContent = caveatOf(row);
    const pair = ([name, value]) => [element("dt", "", name), element("dd", "", value)];
    $("#measurements").replaceChildren(...factsOf(row).flatMap(pair));
    $("#marking").hidden = outcomeOf(row) === "failed";
    this.#showMark();
    this.#showPicture(row);
  }

  #neighbour(step) {
    let place = this.sequence.indexOf(this.row) + step;
    while (column.photo_id[this.sequence[place]] === "") place += step; // Files not yet read.
    return this.sequence[place];
  }

  #showMark() {
    for (const button of $$("[data-mark]")) {
      button.setAttribute("aria-pressed", button.dataset.mark === marks.of(this.row));
    }
  }

  async #showPicture(row) {
    const say = (text) => ($("#stage-message").textContent = text);
    this.stage.clear();
    this.#offerTools(null);
    if (!column.pictured[row]) return say(whyNoPicture(row));
    say("Loading…");
    try {
      // The thumbnail stands in while a large file comes from a slow disk.
      for (const extension of [".small.jpg", ".jpg"]) {
        const loaded = await Promise.all([loadPicture(row, extension), loadDrawing(row)]);
        if (row !== this.row) return;
        this.stage.show(...loaded);
        this.#offerTools(loaded[1]);
      }
      say("");
    } catch {
      if (row === this.row) say("The picture is missing. The report may have been replaced: reload the page.");
    }
  }

  #offerTools(drawing) {
    for (const button of $$(".controls button")) button.disabled = !drawing;
    $("#macula").disabled ||= drawing.fovea_x === null || drawing.disc_diameter === null;
    if (drawing) $("[data-layer=truth]").hidden = !drawing.truth;
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const hasKey = (button) => button.dataset.keys.split(" ").includes(key);
    const button = key === "Escape" ? $("#close") : $$("[data-keys]").find(hasKey);
    if (event.shiftKey && PAN_KEYS[key]) {
      this.stage.pan(...PAN_KEYS[key].map((direction) => direction * PAN_STEP));
    } else if (!button) {
      return;
    } else if (button.offsetParent && !(event.repeat && button.matches("[aria-pressed]"))) {
      button.click(); // A key that is held down must not flick a mark on and off.
    }
    event.preventDefault();
  }
}

function whyNoPicture(row) {
  if (outcomeOf(row) === "failed") return "This file could not be read, so there is no picture.";
  if (outcomeOf(row) === "pending") return "This photograph has not been screened yet.";
  return "No picture was made of this photograph. A report with a larger --pictures, or narrowed with --where, has it.";
}

function factsOf(row) {
  const seconds = column.screened_at[row];
  const screened = seconds && new Date(1000 * seconds);
  const facts = [
    ["Grade", measure.grade(row)],
    ["Score", measure.score(row)],
    ["Lesions", measure.lesions(row)],
    ["Exudate area", measure.area(row)],
    ["Nearest to fovea", measure.nearest(row)],
    ["Ground truth", MARK_NAMES[column.label[row]]],
    ["Eye", measure.eye(row)],
    ...detailsOf(row),
    ["Camera", column.camera[row]],
    ["Copy of", column.duplicate_of[row]],
    ["Screened", screened?.toLocaleDateString([], { dateStyle: "medium" })],
  ];
  return facts.filter(([, value]) => value);
}
