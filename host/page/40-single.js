// The page for one run: the failures with their evidence, then every other rule by topic.

/** With no more failures than this, all start open. With more, only the first does, so that the list can be scanned. */
const FEW_FAILURES = 3;

/** The results under their headings, the causes first. @param {Run} run */
function sectionsOf(run) {
  const topics = grouped(
    run.results.filter((result) => !isTrouble(result) && !result.blockedBy && !hasSighting(result)),
    ({ rule }) => rule.topic,
  );
  return [
    {
      title: "Failures",
      hint: "Start here: no other failure explains these.",
      results: causesOf(run),
    },
    {
      title: "Failures that follow",
      hint: "Each probably shares its cause with another failure.",
      results: withStatus(run, "fail").filter(({ cause }) => cause),
    },
    { title: "Not judged", hint: "These say nothing for or against the runner.", results: withStatus(run, "error") },
    {
      title: "Blocked",
      hint: "Each can be judged once the failure that it ran into is fixed.",
      results: run.results.filter(({ blockedBy }) => blockedBy),
    },
    { title: "Seen once", hint: "These pass, but one attempt missed.", results: run.results.filter(hasSighting) },
    ...[...topics].map(([topic, results]) => ({ title: topic || "Other rules", hint: "", results })),
  ].filter(({ results }) => results.length > 0);
}

/** @param {Result} result @param {Run} run @param {Links} links @param {boolean} open */
function resultCard(result, run, links, open) {
  const { rule, status, summary } = result;
  const heading = html(
    "span",
    { class: "heading" },
    html("span", { class: "rule" }, prose(rule.rule || rule.fixture)),
    html("span", { class: "tags" }, ruleTags(rule), resultTags(result)),
    (status !== "pass" || hasSighting(result)) && html("span", { class: "brief" }, prose(summary)),
  );
  const attributes = { class: isTrouble(result) ? "result trouble" : "result", "data-status": status, open };
  return fold(attributes, [statusMark(outcomeOf(result)), heading], () => evidenceOf(result, run, links));
}

/** @param {HTMLElement} main @param {Run} run @param {Links} links */
function showRun(main, run, links) {
  const sections = sectionsOf(run);
  const troubles = sections.flatMap(({ results }) => results).filter(isTrouble);
  const opened = troubles.length > FEW_FAILURES ? troubles.slice(0, 1) : troubles;
  const groups = sections.map(({ title, hint, results }) => {
    const rows = results.map((result) => ({
      element: resultCard(result, run, links, opened.includes(result)),
      rule: result.rule,
      kinds: [outcomeOf(result), ...(result.intermittent ? ["intermittent"] : [])],
      results: [result],
    }));
    const cards = html(
      "div",
      { class: "results" },
      rows.map(({ element }) => element),
    );
    return {
      rows,
      element: html("section", {}, html("header", {}, html("h2", {}, title), hint && html("p", {}, hint)), cards),
    };
  });
  /** @type {Choice[]} */
  const choices = totalsOf(run).map(({ status, count }) => ({
    value: status,
    label: STATUSES[status].counted,
    count,
    status,
  }));
  const races = run.results.filter(({ intermittent }) => intermittent).length;
  if (races > 0) choices.push({ value: "intermittent", label: "intermittent", count: races });
  const filters = filterBar(choices, groups);

  document.title = tidy(`${run.title} · shell-contract`);
  filled(main, {}, [
    html("h1", {}, run.title),
    html("p", { class: "setting" }, settingOf(run)),
    html("p", { class: "headline" }, headlineOf(run)),
    shareBar(run),
    noticesOf(run, links),
    introduction(),
    readingGuide(),
    fold({ class: "more" }, "What the runner declares", () => aboutRun(run)),
    filters.element,
    groups.map(({ element }) => element),
  ]);

  links.follow(({ rule }) => {
    const card = groups.flatMap(({ rows }) => rows).find((row) => row.rule === rule)?.element;
    if (!card) return;
    if (card.hidden) filters.clear();
    card.open = true;
    card.querySelector("summary")?.focus({ preventScroll: true });
    // By the next frame the pictures above it are drawn, and it will not move again.
    requestAnimationFrame(() => requestAnimationFrame(() => card.scrollIntoView()));
  });
}
