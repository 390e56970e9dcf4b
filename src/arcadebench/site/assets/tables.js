// Sorting, searching, pointing at a chart, and moving about a grid by arrow keys.
(() => {
  "use strict";

  const REACH_PX = 16;
  const collator = new Intl.Collator("en", { numeric: true, sensitivity: "base" });
  const valueOf = (cell) => cell.dataset.value ?? cell.textContent.trim();

  // Each table's column and order. They are kept in the history, so that going back restores them.
  const sorts = { ...history.state };
  const remember = () => history.replaceState(sorts, "");

  // A row with no value goes last, in either direction.
  function compare(one, other, direction) {
    if (one === "" || other === "") return (one === "") - (other === "");
    return direction * (Number.isNaN(one - other) ? collator.compare(one, other) : one - other);
  }

  function makeSortable(table) {
    // Ranked, unranked and reference rows each stay among their own, and equal rows stay in the board's order.
    const groups = [...table.tBodies].map((body) => [body, [...body.rows].filter((row) => row.cells.length > 1)]);
    const headings = [...table.tHead.rows[0].cells];

    function sort(column, order) {
      headings.forEach((heading, each) => (heading.ariaSort = each === column ? order : null));
      const byColumn = (one, other) =>
        compare(valueOf(one.cells[column]), valueOf(other.cells[column]), order === "ascending" ? 1 : -1);
      for (const [body, rows] of groups) body.append(...rows.toSorted(byColumn));
      sorts[table.id] = [column, order];
    }

    headings.forEach((heading, column) =>
      heading.querySelector("button")?.addEventListener("click", () => {
        sort(column, { ascending: "descending", descending: "ascending" }[heading.ariaSort] ?? heading.dataset.first);
        remember();
      }),
    );
    if (sorts[table.id]?.[0] < headings.length) sort(...sorts[table.id]);
  }

  function filter(search) {
    const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
    const words = plain(search.value).split(/\s+/).filter(Boolean);
    const isMatch = (item) => words.every((word) => plain(item.dataset.search).includes(word));
    // What carries only a name follows that name's row, which also matches by who ran it.
    const names = new Set([...document.querySelectorAll("#leaderboard [data-search]")].filter(isMatch).map((row) => row.querySelector("bdi").textContent));
    for (const item of document.querySelectorAll("[data-search]")) {
      item.classList.toggle("unmatched", !isMatch(item) && !names.has(item.dataset.search));
    }
    const count = (rows) => document.querySelector("table")?.querySelectorAll(rows).length ?? 0;
    const matches = `${count("[data-search]:not(.unmatched)")} of ${count("[data-search]")} players`;
    document.getElementById("matches").textContent = words.length ? matches : "";
  }

  // A grid may hold thousands of links, so Tab stops at one in each row, and the arrows reach the rest.
  function walk(event) {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const cell = event.target.closest("td");
    if (!move || !cell || event.altKey || event.metaKey) return;
    event.preventDefault();
    const rows = [...event.currentTarget.querySelectorAll("tbody tr:not(.unmatched)")];
    let [x, y] = [cell.cellIndex, rows.indexOf(cell.parentElement)];
    let next;
    do {
      [x, y] = [x + move[0], y + move[1]];
      next = rows[y]?.cells[x];
    } while (next && !next.matches("td:has(a)"));
    next?.querySelector("a").focus();
  }

  // A finger is blunt, and dots may lie on each other, so every dot near the pointer is named.
  function point({ currentTarget: chart, target, clientX, clientY }) {
    if (!target.closest(".plot")) return;
    const isNear = ({ x, y, width }) => Math.hypot(x + width / 2 - clientX, y + width / 2 - clientY) < REACH_PX;
    const dots = [...chart.querySelectorAll(".point:not(.unmatched)")];
    const near = dots.filter((dot) => isNear(dot.querySelector("circle").getBoundingClientRect()));
    if (!near.length) return;
    for (const dot of dots) dot.classList.toggle("pointed", near.includes(dot));
    const lines = near.map((dot) => chart.querySelector(`.named [data-row="${dot.dataset.row}"]`).cloneNode(true));
    chart.querySelector(".readout").replaceChildren(...lines.reverse().map((line) => Object.assign(line, { hidden: false })));
  }

  for (const chart of document.querySelectorAll(".chart")) {
    for (const event of ["pointermove", "pointerdown"]) chart.addEventListener(event, point);
  }
  document.querySelectorAll("table.sortable").forEach(makeSortable);
  addEventListener("hashchange", remember);
  for (const grid of document.querySelectorAll("table.walkable")) grid.addEventListener("keydown", walk);
  const search = document.getElementById("search");
  if (search) {
    search.addEventListener("input", () => filter(search));
    addEventListener("pageshow", () => filter(search)); // going back restores what was typed
  }
})();
