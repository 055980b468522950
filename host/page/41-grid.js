// Moving through a table by keyboard. The table is one tab stop, and the arrow keys move within it.

const PAGE_ROWS = 10;

/** @param {HTMLTableElement} table Its stops are the elements with a `tabindex`. */
function gridKeys(table) {
  const stopsIn = (/** @type {Element} */ parent) =>
    /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("[tabindex]")]);
  const shownRows = () => [...table.rows].filter((row) => !row.closest("[hidden]") && row.querySelector("[tabindex]"));
  /** @type {HTMLElement | undefined} */
  let current;

  const makeCurrent = (/** @type {HTMLElement | undefined} */ stop) => {
    if (current) current.tabIndex = -1;
    current = stop;
    if (current) current.tabIndex = 0;
  };

  /** Focuses a stop, and brings it out from under the sticky headers. @param {HTMLElement} stop */
  const moveTo = (stop) => {
    // Scrolling to a row needs the true height of those before it.
    table.classList.remove("lazy");
    const corner = table.rows[0]?.cells[0];
    table.parentElement?.style.setProperty("scroll-padding", `${corner?.offsetHeight}px 0 0 ${corner?.offsetWidth}px`);
    stop.focus({ preventScroll: true });
    stop.scrollIntoView({ block: "nearest", inline: "nearest" });
  };

  /** Keeps the tab stop on a row that is shown. */
  const refresh = () => {
    if (current && !current.closest("[hidden], thead")) return;
    const [head, first = head] = shownRows();
    makeCurrent(first && stopsIn(first)[0]);
  };

  table.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement) makeCurrent(target);
  });
  table.addEventListener("keydown", (event) => {
    const from = current?.closest("tr");
    if (!current || !from || event.altKey || event.metaKey || event.shiftKey) return;
    const [rows, stops] = [shownRows(), stopsIn(from)];
    const [row, column] = [rows.indexOf(from), stops.indexOf(current)];
    /** @type {Record<string, [number, number]>} */
    const moves = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      PageUp: [Math.max(row - PAGE_ROWS, 0), column],
      PageDown: [Math.min(row + PAGE_ROWS, rows.length - 1), column],
      Home: [event.ctrlKey ? 1 : row, 0],
      End: [event.ctrlKey ? rows.length - 1 : row, stops.length - 1],
    };
    if (event.key === " ") {
      event.preventDefault();
      current.click();
    }
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    const toRow = rows[move[0]];
    const stop = toRow && stopsIn(toRow)[move[1]];
    if (stop) moveTo(stop);
  });

  refresh();
  return { moveTo, refresh };
}
