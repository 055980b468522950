// The panel that opens over the matrix, for one result or one run.

/** @param {Links} links */
function sidePanel(links) {
  const dialog = html("dialog", { "aria-labelledby": "panel-title" });
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog) dialog.close();
  });
  dialog.addEventListener("close", () => {
    if (!dialog.open && links.current().run) location.hash = NOWHERE;
  });

  /** @param {string} context @param {Child} title @param {Child[]} content */
  const show = (context, title, ...content) => {
    const close = html("button", { type: "button" }, "Close");
    close.addEventListener("click", () => dialog.close());
    const bar = html("header", {}, html("p", {}, context), close);
    dialog.replaceChildren(html("div", { class: "panel" }, bar, html("h2", { id: "panel-title" }, title), ...content));
    dialog.showModal();
    dialog.scrollTop = 0;
    close.focus();
  };

  return {
    element: dialog,

    /** @param {Run} run */
    showAbout(run) {
      const headline = html("p", { class: "headline" }, headlineOf(run));
      show(settingOf(run), run.name, headline, shareBar(run), noticesOf(run, links), aboutRun(run));
    },

    /** @param {Run} run @param {Result} result */
    showResult(run, result) {
      const { rule } = result;
      const tags = html("p", { class: "tags" }, statusMark(outcomeOf(result)), ruleTags(rule), resultTags(result));
      show(`${run.name} on ${systemOf(run)}`, prose(rule.rule || rule.fixture), tags, evidenceOf(result, run, links));
    },
  };
}
