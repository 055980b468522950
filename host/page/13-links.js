// Addresses within the page, such as `#run=2&rule=timeout-fires`.

/**
 * @typedef {{run?: Run, rule?: Rule}} Place
 * @typedef {ReturnType<typeof linksFor>} Links
 */

/** A fragment that names no place. An empty one would scroll to the top. */
const NOWHERE = "#all";

/** @param {Rule[]} rules @param {Run[]} runs */
function linksFor(rules, runs) {
  const namesakes = grouped(rules, (rule) => tidy(rule.fixture).slice(0, 200));
  /** @type {Map<Rule, string>} */
  const names = new Map();
  for (const [id, group] of namesakes) {
    for (const [index, rule] of group.entries()) {
      names.set(rule, new URLSearchParams({ rule: id }) + (index > 0 ? `&variant=${index + 1}` : ""));
    }
  }

  /** @returns {Place} */
  const current = () => {
    const query = new URLSearchParams(location.hash.slice(1));
    const id = query.get("rule");
    const run = runs[Number(query.get("run")) - 1];
    if (id === null) return { run };
    const rule = namesakes.get(id)?.[Number(query.get("variant") ?? 1) - 1];
    return rule ? { run, rule } : {};
  };

  return {
    current,

    /** @param {Place} place */
    to({ run, rule }) {
      const parts = [run && runs.length > 1 && `run=${runs.indexOf(run) + 1}`, rule && names.get(rule)];
      return `#${parts.filter(Boolean).join("&")}`;
    },

    /** Goes to the current place, and to each later one. @param {(place: Place) => void} visit */
    follow(visit) {
      addEventListener("hashchange", () => visit(current()));
      // A link to the address that is already shown makes no `hashchange`.
      addEventListener("click", ({ target }) => {
        if (target instanceof Element && target.closest("a")?.href === location.href) visit(current());
      });
      visit(current());
    },
  };
}
