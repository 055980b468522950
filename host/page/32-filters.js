// The bar that narrows a list of rules by status, level and text.

/**
 * @typedef {{value: string, label: string, count?: number, status?: Status}} Choice
 * @typedef {object} Row
 * @property {HTMLElement} element
 * @property {Rule} rule
 * @property {string[]} kinds The values of the "Show" choices that keep it.
 * @property {Result[]} results
 * @typedef {{element: HTMLElement, rows: Row[]}} Group
 */

/** @param {string} name @param {string} legend @param {Choice[]} choices The first is chosen at the start. */
function choiceGroup(name, legend, choices) {
  const labels = choices.map(({ value, label, count, status }, index) =>
    html(
      "label",
      { "data-status": status },
      html("input", { type: "radio", name, value, checked: index === 0 }),
      status && html("span", { class: "mark", "aria-hidden": "true" }),
      html("span", {}, label),
      count !== undefined && html("span", { class: "count" }, String(count)),
    ),
  );
  return html("div", { class: "choices", role: "radiogroup", "aria-label": legend }, labels);
}

/** @param {Row} row */
function searchText({ rule, results }) {
  const said = results.map(
    ({ summary, baseline }) => `${summary} ${baseline ? STANDINGS[baseline.standing].word : ""}`,
  );
  return [rule.fixture, rule.topic, rule.rule, ...said].join(" ").toLowerCase();
}

/**
 * @param {Choice[]} choices What can be shown, other than everything.
 * @param {Group[]} groups A group is hidden when all of its rows are.
 * @param {() => void} [changed]
 */
function filterBar(choices, groups, changed) {
  const rows = groups.flatMap((group) => group.rows);
  const levels = [{ value: "", label: "Any level" }, ...["must", "should"].map((value) => ({ value, label: value }))];
  const form = html(
    "form",
    { class: "filters", role: "search", autocomplete: "off" },
    choiceGroup("show", "Show", [{ value: "", label: "all", count: rows.length }, ...choices]),
    choiceGroup("level", "Level", levels),
    html("input", { type: "search", name: "text", placeholder: "Search the rules", "aria-label": "Search the rules" }),
  );
  const tally = html("span", { role: "status" });
  const clearButton = html("button", { type: "button", hidden: true }, "Clear the filters");

  const apply = () => {
    const values = new FormData(form);
    const [show = "", level = "", text = ""] = ["show", "level", "text"].map((name) => String(values.get(name)));
    const terms = text.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows) {
      const isKept = (!show || row.kinds.includes(show)) && (!level || row.rule.level === level);
      row.element.hidden = !isKept || !terms.every((term) => searchText(row).includes(term));
    }
    for (const group of groups) group.element.hidden = group.rows.every(({ element }) => element.hidden);
    const shown = rows.filter(({ element }) => !element.hidden).length;
    clearButton.hidden = shown === rows.length;
    tally.textContent =
      shown === rows.length ? "" : shown ? `Showing ${shown} of ${rows.length} rules.` : "No rule matches.";
    changed?.();
  };
  const clear = () => {
    form.reset();
    apply();
  };

  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  clearButton.addEventListener("click", () => {
    clear();
    form.querySelector("input")?.focus();
  });
  return { element: html("div", {}, form, html("p", { class: "tally" }, tally, clearButton)), clear };
}
