// On paper the list is a table of all its rows, wherever the screen was scrolled to.
"use strict";

const MOST_PRINTED = 5000;

function fillPaper(sequence) {
  const rows = [];
  while (rows.length < MOST_PRINTED && sequence.at(rows.length)) rows.push(sequence.at(rows.length));
  const headings = $$(".heading > *").filter(({ dataset }) => dataset.field !== "thumbnail");
  const line = (tag, content) =>
    element("tr", "", ...headings.map((heading) => element(tag, heading.dataset.field, content(heading))));
  const { search } = address.view;
  const chosen = [...$$(".tools select").map((menu) => menu.selectedOptions[0].text), search && `search “${search}”`];
  const advice = rows.length < MOST_PRINTED ? "Use the Print button for more." : "Narrow the list to print the rest.";
  const isCut = rows.length < sequence.total;
  const extent = isCut ? `Only the first ${count(rows.length)} of ${count(sequence.total)} rows. ${advice}` : counted(rows.length, "row");
  $("#paper").replaceChildren(
    element("caption", isCut ? "notice warning" : "", joined([...chosen, extent])),
    element("thead", "", line("th", (heading) => heading.textContent)),
    element("tbody", "", ...rows.map((row) => line("td", ({ dataset }) => CELLS[dataset.field](row)))),
  );
}

function offerPrinting(list) {
  $("#print").onclick = async () => {
    await list.sequence.load(0, MOST_PRINTED);
    print();
  };
  addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || keyOf(event) !== "p") return;
    event.preventDefault();
    $("#print").click();
  });
  addEventListener("beforeprint", () => fillPaper(list.sequence));
  addEventListener("afterprint", () => $("#paper").replaceChildren());
}
