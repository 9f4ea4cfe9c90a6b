// The viewer's marks: making, withdrawing and undoing one's own, and seeing the others'.
"use strict";

class Marking {
  #undos = [];

  constructor() {
    for (const button of $$("[data-mark]")) button.onclick = () => this.#mark(button.dataset.mark);
    $("#decide").onclick = () => this.#mark(marks.of(this.row.photo_id), { decides: true, overrules: this.row.label });
    $("#undo").onclick = () => {
      const [id, before, more] = this.#undos.pop();
      marks.add(id, before, more);
      address.change({ eye: id });
    };
  }

  /** Only a photograph that `isSeen` can be marked. */
  show(row, isSeen) {
    this.row = row;
    const [own, latest] = [marks.of(row.photo_id), marks.latest(row.photo_id)];
    for (const button of $$("[data-mark]")) {
      const isWithdrawal = button.dataset.mark === WITHDRAWN;
      button.disabled = isWithdrawal ? !own : !isSeen;
      if (!isWithdrawal) button.setAttribute("aria-pressed", button.dataset.mark === own);
    }
    $("#undo").disabled = !this.#undos.length;
    const last = latest.get(marks.reader);
    $("#mark-state").textContent = last ? joined([!own && "Withdrawn", source.stateOf(last)], ". ") : "";
    $("#mark-state").classList.toggle("waiting", Boolean(last && marks.isWaiting(last)));

    const shown = (mark) => row.outcome && mark.exudates !== WITHDRAWN && (mark !== last || mark.decides);
    const lines = [...latest.values()].filter(shown).map((mark) => [mark.reader, mark.exudates, mark.decides]);
    if (row.label) lines.unshift(["Stored label", row.label]);
    const line = ([who, said, decides]) => element("li", "", `${who}: `, element("b", "", MARK_NAMES[said]), decides ? " (decision)" : "");
    $("#readings").replaceChildren(...lines.map(line));
    $("#dispute").hidden = !row.disputed;
    $("#decide").disabled = !own || !isSeen;
  }

  #mark(exudates, more = {}) {
    const id = this.row.photo_id;
    const { exudates: before = WITHDRAWN, decides, overrules } = marks.latest(id).get(marks.reader) ?? {};
    if (!marks.add(id, exudates, more)) return;
    this.#undos.push([id, before, { decides: decides ?? false, overrules: overrules ?? "" }]);
    $("#undo").disabled = false;
  }
}
