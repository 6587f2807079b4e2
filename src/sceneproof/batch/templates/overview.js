"use strict";
// Only a page of rows is laid out at a time, so that sorting thousands stays quick.
const PAGE = 500;
const [table, words, only, count, more, filters] =
  ["scenes", "words", "only", "count", "more", "filters"].map((id) => document.getElementById(id));
const heads = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows].map((row) => ({
  row,
  keys: [...row.cells].map((cell) => cell.dataset.key ?? cell.textContent),
  text: [row.dataset.ids, row.cells[1].textContent, row.cells[2].textContent].join(" ").toLowerCase(),
}));
const byText = new Intl.Collator(undefined, { numeric: true }).compare;

function show(most = PAGE) {
  const wanted = words.value.toLowerCase().split(/\s+/);
  const matches = rows.filter(({ row, text }) =>
    (!only.value || row.dataset.verdict === only.value) && wanted.every((word) => text.includes(word)));
  const shown = matches.slice(0, most);
  table.tBodies[0].replaceChildren(...shown.map(({ row }) => row));
  count.textContent = `Showing ${shown.length.toLocaleString()} of ${matches.length.toLocaleString()}`;
  more.hidden = shown.length === matches.length;
  more.onclick = () => show(most + PAGE);
}

heads.forEach((head, column) => head.firstElementChild.addEventListener("click", () => {
  const counts = column > 2;
  const was = head.getAttribute("aria-sort");
  const sign = (was ? was === "ascending" : counts) ? -1 : 1;
  const compare = counts ? (a, b) => a - b : byText;
  rows.sort((a, b) => sign * compare(a.keys[column], b.keys[column]));
  heads.forEach((each) => each.removeAttribute("aria-sort"));
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  show();
}));
words.addEventListener("input", () => show());
only.addEventListener("input", () => show());
filters.hidden = false;
show();
