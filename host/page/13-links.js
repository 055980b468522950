// Addresses within the page, such as `#run=2&rule=timeout-fires`.

/**
 * @typedef {{run?: Run, rule?: Rule, unknown?: string}} Place With `unknown`, the address names what the page lacks.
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
    if (query.has("run") && !run) return { unknown: `run “${query.get("run")}”` };
    if (id === null) return { run };
    const rule = namesakes.get(id)?.[Number(query.get("variant") ?? 1) - 1];
    return rule ? { run, rule } : { unknown: `rule “${id}”` };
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
      const notice = html("p", { class: "notice lost", role: "alert" });
      const go = () => {
        const place = current();
        notice.remove();
        if (place.unknown) {
          notice.textContent = tidy(`The link names the ${place.unknown.slice(0, 200)}, which this report does not have.`);
          document.querySelector("main")?.prepend(notice);
          scrollTo(0, 0);
        }
        visit(place);
      };
      addEventListener("hashchange", go);
      // A link to the address that is already shown makes no `hashchange`.
      addEventListener("click", ({ target, defaultPrevented }) => {
        if (!defaultPrevented && target instanceof Element && target.closest("a")?.href === location.href) go();
      });
      go();
    },
  };
}
