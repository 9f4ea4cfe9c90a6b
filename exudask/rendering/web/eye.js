// The view of one eye: its picture, its visit, its measurements and its marks.
"use strict";

const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const PAN_STEP = 120;
const ZOOM_STEP = 1.5;

class EyeView {
  dialog = $("#eye");
  stage = new Stage($("#stage"), (scale) => ($("#zoom").textContent = `${Math.round(100 * scale)} %`));
  visit = new VisitView(this.stage.layers);
  marking = new Marking();

  constructor() {
    const { stage, visit } = this;
    const actions = {
      close: () => address.closeEye(),
      previous: () => this.#go(-1),
      next: () => this.#go(1),
      fit: () => stage.fit(),
      macula: () => stage.showMacula(),
      actual: () => stage.zoomTo(1),
      "zoom-in": () => stage.zoomBy(ZOOM_STEP),
      "zoom-out": () => stage.zoomBy(1 / ZOOM_STEP),
      "whole-visit": () => (visit.enlarge(!visit.enlarged), this.#offerTools()),
    };
    for (const [id, action] of Object.entries(actions)) $(`#${id}`).onclick = action;
    for (const button of $$("[data-layer]")) {
      button.onclick = () => {
        const { layer } = button.dataset;
        stage.layers[layer] = !stage.layers[layer];
        button.setAttribute("aria-pressed", stage.layers[layer]);
        stage.repaint();
        visit.paint();
      };
    }
    // A clicked button must not keep the keyboard, or Space would press it again.
    this.dialog.addEventListener("click", (event) => event.detail && this.dialog.focus());
    this.dialog.oncancel = (event) => (event.preventDefault(), actions.close()); // A tablet's back gesture.
    marks.addEventListener("change", () => this.dialog.open && this.#showRow());
    addEventListener("keydown", (event) => this.dialog.open && this.#onKey(event));
  }

  /** Previous and next move through `sequence`. An eye from outside it leaves the place as it is. */
  show(row, sequence) {
    const place = sequence.placeOf(row.photo_id);
    const isOther = row.photo_id !== this.row?.photo_id || !this.dialog.open;
    this.place = place ?? (this.dialog.open ? this.place : undefined);
    Object.assign(this, { row, sequence });
    if (!this.dialog.open) this.dialog.showModal();
    $("#eye-place").textContent = place === undefined ? "" : `${count(place + 1)} of ${count(sequence.total)}`;
    $("#previous").disabled = !(this.place > 0);
    $("#next").disabled = !(this.place < sequence.total - 1);
    if (isOther) {
      if (!document.activeElement.matches("#previous:enabled, #next:enabled")) this.dialog.focus();
      this.stage.clear();
      this.pictured = undefined;
      this.visit.show(row);
    }
    this.#showRow();
  }

  async #go(step) {
    const { sequence, place } = this;
    const row = sequence.at(place + step)?.photo_id ? sequence.at(place + step) : await sequence.neighbour(place, step);
    if (row && this.dialog.open) address.change({ eye: row.photo_id });
  }

  #showRow() {
    const { row } = this;
    [$("#eye-name").textContent, $("#eye-file").textContent] = namesOf(row);
    $("#eye-outcome").replaceChildren(outcomeBadge(row));
    $("#eye-grounds").textContent = groundsOf(row).join(", ");
    $("#eye-reason").textContent = caveatOf(row);
    for (const [type, name] of Object.entries(COUNTS)) {
      for (const cell of $$(`[data-layer=${type}] .number`)) cell.textContent = measure[name](row);
    }
    const pair = ([name, value]) => [element("dt", "", name), element("dd", "", value)];
    $("#measurements").replaceChildren(...factsOf(row).flatMap(pair));
    // A blind reader's mark brings the result, and with it the outlines.
    if (this.pictured !== row.outcome) {
      if (this.pictured !== undefined) this.visit.draw();
      this.pictured = row.outcome;
      this.#showPicture(row, row.outcome);
    }
    this.#offerTools();
  }

  async #showPicture(row, outcome) {
    const say = (text) => ($("#stage-message").textContent = text);
    const isWanted = () => row.photo_id === this.row.photo_id && outcome === this.pictured;
    if (!row.pictured) return say(whyNoPicture(row));
    say(this.stage.drawing ? "" : "Loading…");
    const loaded = await loadEye(row).catch(() => null);
    if (!isWanted()) return;
    if (!loaded) return say(`The picture cannot be loaded. ${SERVED ? "The server may have stopped" : "The report may have been replaced"}: reload the page.`);
    say("");
    this.stage.show(...loaded);
    this.#offerTools();
    const next = this.place !== undefined && (await this.sequence.neighbour(this.place, 1));
    if (next?.pictured) loadEye(next).then(([picture]) => picture.decode()).catch(() => {});
  }

  #offerTools() {
    const { drawing } = this.stage;
    const isSeen = Boolean(drawing) && !this.visit.enlarged;
    for (const button of $$(".zooms button")) button.disabled = !isSeen;
    $("#macula").disabled ||= drawing.fovea_x === null || drawing.disc_diameter === null;
    $("[data-layer=truth]").hidden = !drawing?.layers.truth;
    $("#layers").hidden = !isJudged(this.row) && !drawing?.layers.truth;
    this.marking.show(this.row, isSeen);
  }

  #onKey(event) {
    const key = keyOf(event);
    if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
    const button = $$("[data-keys]").find(({ dataset }) => dataset.keys.split(" ").includes(key));
    if (event.shiftKey && PAN_KEYS[key]) {
      this.stage.pan(...PAN_KEYS[key].map((direction) => direction * PAN_STEP));
    } else if (!button) {
      return;
    } else if (button.offsetParent && !(event.repeat && button.matches("[aria-pressed], #undo, #decide"))) {
      button.click();
    }
    event.preventDefault();
  }
}

function whyNoPicture(row) {
  if (row.outcome === "failed") return "This file could not be read, so there is no picture.";
  if (row.withheld) return "This may be no photograph of an eye, and could show a name, so it is not pictured.";
  if (row.outcome === "pending") return "This photograph has not been screened yet.";
  return "This report has no picture of it, so it cannot be marked here. exudask review opens every photograph.";
}

function factsOf(row) {
  const facts = [
    ["Referral score", measure.referral_score(row)],
    ["Exudate score", measure.score(row)],
    ["Oedema grade", measure.dme_grade(row)],
    ["Exudate area", measure.exudate_area_da(row)],
    ["Nearest to fovea", measure.nearest_exudate_dd(row)],
    ["Quality", measure.quality_score(row)],
    ...detailsOf(row),
    ["Folder", folderOf(row)],
    ["Camera", row.camera],
    ["Copy of", row.duplicate_of],
    ["Screened", row.screened_at],
  ];
  return facts.filter(([, value]) => value);
}
