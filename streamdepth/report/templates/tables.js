// Sorting and unfolding tables. What was chosen is kept on a table's section, which outlasts it.

const COLLATOR = new Intl.Collator("en", { numeric: true });

function sortTable(section) {
  const { column, order } = section.dataset;
  const table = section.querySelector("table");
  if (!table || !order) return;
  [...table.tHead.rows[0].cells].forEach((heading, place) => (heading.ariaSort = place === +column ? order : null));
  const compare = (a, b) => ("order" in a.dataset ? a.dataset.order - b.dataset.order : COLLATOR.compare(a.textContent, b.textContent));
  const [body, sign] = [table.tBodies[0], order === "ascending" ? 1 : -1];
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
}

function connectTables() {
  document.addEventListener("click", ({ target }) => {
    const [section, heading] = [target.closest("section"), target.closest("thead th")];
    if (heading) {
      const [usual, other] = heading.matches(".number") ? ["descending", "ascending"] : ["ascending", "descending"];
      Object.assign(section.dataset, { column: heading.cellIndex, order: heading.ariaSort === usual ? other : usual });
      sortTable(section);
    } else if (target.closest(".unfold button")) {
      const next = [...section.querySelectorAll("tbody tr")].find((row) => !row.offsetHeight);
      section.classList.remove("folded");
      next.querySelector("a").focus();
    }
  });
}

// Marks the rows of the key and the incident that the charts show.
function markRows({ key, incident }) {
  for (const link of document.querySelectorAll("tbody th a")) {
    const address = new URLSearchParams(link.hash.slice(1));
    const number = address.get("incident");
    link.closest("tr").ariaCurrent = address.get("key") === key.name && (number === null || +number === incident?.number);
  }
}
