const table = document.getElementById("series"), byName = new Intl.Collator("en", {numeric: true}).compare;
const search = document.getElementById("search"), count = document.getElementById("count");

// A browser takes seconds to lay out thousands of rows, so only the first that match the search are shown.
function show() {
  const words = search.value.trim().toLowerCase(), most = Number(table.dataset.most);
  let found = 0;
  for (const row of [...table.tBodies[0].rows]) {
    const text = `${row.firstElementChild.textContent} ${row.lastElementChild.textContent}`.toLowerCase();
    row.hidden = !text.includes(words) || ++found > most;
  }
  count.textContent = found > most ? `The first ${most} of ${found.toLocaleString("en")}. Sort or search for others.` : "";
}
search.addEventListener("input", show);
show();

// A heading sorts the rows by its column, and again the other way. Empty cells stay last.
for (const heading of table.tHead.rows[0].cells) {
  heading.addEventListener("click", () => {
    const rows = [...table.tBodies[0].rows].map(row => {
      const cell = row.cells[heading.cellIndex];
      return {row, key: cell.dataset.key ?? cell.textContent, isNumber: "key" in cell.dataset};
    });
    const isNumber = rows[0].isNumber;
    const falling = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
    const order = (a, b) => isNumber ? a.key - b.key : byName(a.key, b.key);
    rows.sort((a, b) => (a.key === "") - (b.key === "") || (falling ? order(b, a) : order(a, b)));
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = falling ? "descending" : "ascending";
    const body = document.createElement("tbody");
    table.tBodies[0].replaceChildren();
    for (const {row} of rows) body.append(row);
    table.tBodies[0].replaceWith(body);
    show();
  });
}
