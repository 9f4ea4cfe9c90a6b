// Makes the page follow the address: the tab, the list, and the eye above them.
"use strict";

const list = new PhotoList();
const eye = new EyeView();
let listed; // The choices that the list was made for.
let gallery;
let turn = 0;

/** With `again`, the list is made afresh although its choices are the same. */
async function follow(again = false) {
  const [own, view] = [++turn, { ...address.view }];
  const isCurrent = () => own === turn;
  const { show, marked, search, sort } = view;
  const closed = eye.dialog.open && !view.eye && eye.row;
  showTab(view);
  if (view.tab === "accuracy") {
    gallery ??= openGallery();
  } else {
    gallery = undefined;
    const choices = JSON.stringify([show, marked, search, sort]);
    // Only once the eye is closed, so that marking does not move rows under the reader.
    if (choices !== listed || closed || again || list.body.ariaBusy === "true") {
      const query = { show, marked, search, sort, eye: view.eye || (closed?.photo_id ?? ""), keep: Boolean(view.eye) };
      list.body.ariaBusy = true;
      const sequence = await Sequence.open(query, () => follow(true));
      if (!isCurrent()) return;
      list.show(sequence, choices !== listed);
      listed = choices;
      $("#to-decide .count").textContent = count(sequence.first.to_decide);
      $("#to-decide").hidden = !SERVED && !sequence.first.to_decide;
      $("#problem").hidden = true;
      if (!SERVED) sequence.load(0, MOST_PRINTED);
    }
  }
  const sequence = gallery ? await gallery : list.sequence;
  const row = view.eye && (sequence.at(sequence.placeOf(view.eye)) ?? (await rowOf(view.eye)));
  if (!isCurrent()) return;
  if (row) return eye.show(row, sequence);
  if (view.eye) return address.change({ eye: "" });
  if (!closed) return list.draw();
  eye.dialog.close();
  if (gallery) $$(".gallery a").find((card) => card.dataset.eye === closed.photo_id)?.focus();
  else list.focus(sequence.first.place >= 0 ? sequence.first.place : eye.place);
}

const rowOf = async (id) => (await source.visits(id)).find((row) => row.photo_id === id);

function showTab(view) {
  for (const section of $$("[data-tab]")) section.hidden = section.dataset.tab !== view.tab;
  const outcomes = ["unjudged", "ungradable", "failed", "pending"].includes(view.show) ? "unjudged" : "worklist";
  const current = view.tab !== "list" ? view.tab : view.marked === "disputed" ? "disputed" : outcomes;
  for (const link of $$(".tabs a")) link.setAttribute("aria-current", link.dataset.name === current);
  $("#unjudged-note").hidden = current !== "unjudged";
  $("#disputed-note").hidden = current !== "disputed";
  list.showChoices(view);
}

/** The Accuracy tab, and the rows of its mistakes. The server has escaped all of its text. */
async function openGallery() {
  const section = $("[data-tab=accuracy]");
  for (const earlier of $$(".picture", section)) earlier.remove();
  if (SERVED) {
    section.replaceChildren(element("p", "aside", "Working out the figures…"));
    section.innerHTML = await (await ask("accuracy")).text();
  }
  $$("[data-key]", section).forEach(paintKey);
  const cards = $$(".gallery a");
  const rows = await Promise.all(cards.map((card) => rowOf(card.dataset.eye)));
  const layers = { outlines: true, exudates: true, truth: true };
  cards.forEach((card, n) => {
    [$("b", card).textContent, $("small", card).textContent] = namesOf(rows[n]);
    if (!rows[n].pictured) return;
    card.prepend(element("div", "picture", element("canvas", ""), element("canvas", "")));
    paintWhole(card.firstChild, rows[n], ".small.jpg", layers);
  });
  const unique = [...new Map(rows.map((row) => [row.photo_id, row])).values()];
  const sequence = new Sequence(async () => ({ rows: unique, total: unique.length }));
  await sequence.load(0);
  return sequence;
}

function showMarks() {
  const { unsaved, trouble } = source;
  const waiting = SERVED ? "not saved yet" : "only in this browser";
  $("#mark-count").textContent = unsaved.length ? `${counted(unsaved.length, "mark")} ${waiting}` : "";
  for (const button of $$(".download, #remove-marks")) button.disabled = !unsaved.length;
  $("#download").hidden = SERVED;
  $("#reader").hidden = !marks.reader;
  $("#reader b").textContent = marks.reader;
  for (const warning of $$(".trouble")) {
    warning.hidden = !trouble;
    $("span", warning).textContent = trouble;
  }
  if (!eye.dialog.open) list.redraw();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-eye]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  address.openEye(link.dataset.eye);
});
$("#skip").onclick = () => (address.view.tab === "list" ? list.focus() : address.change({ tab: "list" }));
for (const button of $$(".download")) button.onclick = () => downloadMarks(source.unsaved);
if (!SERVED) {
  $("#reader").onclick = () => (marks.askName(), marks.changed());
  $("#remove-marks").onclick = () => {
    if (!confirm(`Remove ${counted(source.unsaved.length, "mark")}, which the store may not have?`)) return;
    for (const mark of source.unsaved) marks.drop(mark);
    marks.changed();
  };
}
addEventListener("beforeunload", (event) => {
  if (source.unsaved.length && (SERVED || !marks.kept)) event.preventDefault();
});
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ServerError)) return;
  event.preventDefault();
  Object.assign($("#problem"), { hidden: false, textContent: event.reason.message });
  // Without the server no list can be made, but the old one is still there.
  if (!address.view.eye) eye.dialog.close();
});
marks.addEventListener("change", showMarks);
address.addEventListener("change", () => follow());

$("#no-scripts").remove();
$$("[data-key]").forEach(paintKey);
offerPrinting(list);
showMarks();
follow().then(() => {
  if (document.activeElement === document.body && address.view.tab === "list") list.focus(0, { scroll: false });
});
