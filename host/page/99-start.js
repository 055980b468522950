// The entry point. It sorts last, so that everything it uses is defined.

function start() {
  const main = document.querySelector("main");
  if (!main) return;
  const { rules, runs } = readData();
  const links = linksFor(rules, runs);
  const [first, second] = runs;
  main.replaceChildren();
  if (second) showMatrix(main, rules, runs, links);
  else if (first) showRun(main, first, links);
  else main.append(html("p", { class: "empty" }, "This report holds no runs."));
}

start();
