// The tabs and the address: #TAB shows a tab, and #TAB/PHOTO_ID one eye above it.
"use strict";

const sections = new Map($$("[data-tab]").map((section) => [section.dataset.tab, section]));
const lists = {
  worklist: new PhotoList(sections.get("worklist"), ALL_ROWS.filter(isJudged), [
    "thumbnail", "name", "result", "grade", "score", "lesions", "area", "nearest", "mark",
  ]),
  action: new PhotoList(sections.get("action"), ALL_ROWS.filter((row) => !isJudged(row)), [
    "thumbnail", "name", "status", "reason", "mark",
  ]),
};
const gallery = $$(".gallery a").map((card) => ({ card, row: Number(card.dataset.row) }));
let tab;

const eye = new EyeView((row) => {
  const address = row === undefined ? `#${tab}` : `#${tab}/${column.photo_id[row]}`;
  history.replaceState(null, "", address);
  followAddress();
});

function followAddress() {
  const [name, id] = location.hash.slice(1).split("/");
  const wanted = sections.has(name) ? name : "worklist";
  if (wanted !== tab) showTab(wanted);
  const row = id ? column.photo_id.indexOf(id) : -1;
  if (row >= 0) {
    eye.show(row, lists[tab]?.rows ?? [...new Set(gallery.map((each) => each.row))]);
  } else if (eye.dialog.open) {
    eye.dialog.close();
    // Only now, so that marking does not move the rows of a filtered list under the reader.
    lists[tab]?.refresh();
    lists[tab]?.focus(eye.row);
  }
}

function showTab(name) {
  tab = name;
  for (const [each, section] of sections) section.hidden = each !== tab;
  for (const link of $$(".tabs a")) link.setAttribute("aria-current", link.hash === `#${tab}`);
  lists[tab]?.refresh();
  if (tab === "accuracy") gallery.filter(({ row }) => column.pictured[row]).forEach(paintCard);
}

async function paintCard({ card, row }) {
  const [picture, drawing] = await Promise.all([loadPicture(row, ".small.jpg"), loadDrawing(row)]);
  const box = $(".picture", card);
  if (!box.clientWidth) return; // The reader has moved on.
  paint(box, picture, drawing, fitted(drawing, box), { exudates: true, truth: true });
}

function showMarkCount() {
  const [marked, unsaved] = [marks.rows.length, marks.notDownloaded];
  const reminder = unsaved ? `, ${count(unsaved)} not yet downloaded` : "";
  $("#mark-count").textContent = marked ? `${count(marked)} marked${reminder}` : "";
  $("#download").disabled = $("#remove-marks").disabled = !marked;
}

for (const link of $$("[data-show]")) {
  link.onclick = () => lists[link.hash.slice(1)].showOnly(link.dataset.show);
}
$("#download").onclick = () => marks.download();
$("#remove-marks").onclick = () => {
  const question = `Remove ${count(marks.rows.length)} marks? ${count(marks.notDownloaded)} are not downloaded.`;
  if (confirm(question)) marks.removeAll();
};
marks.addEventListener("change", showMarkCount);
addEventListener("storage", () => eye.dialog.open || lists[tab]?.refresh());
addEventListener("hashchange", followAddress);
addEventListener("keydown", (event) => {
  const list = lists[tab];
  if (!list || eye.dialog.open || event.target.matches("input, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    $("input", list.section).focus();
  }
});

$("#no-scripts").remove();
showMarkCount();
followAddress();
