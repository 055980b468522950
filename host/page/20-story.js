// What a result's timeline and processes amount to: a tree, the calls, and the moments that matter most.

/**
 * @typedef {{process: Process, depth: number, parent?: Process}} Branch
 * @typedef {ReturnType<typeof storyOf>} Story
 */

/**
 * Each process once, under the one that started it. One whose parent is missing, or in a cycle, is a root.
 * @param {Process[]} processes
 */
function processTree(processes) {
  const byAge = processes.toSorted((a, b) => a.upMs - b.upMs);
  const children = grouped(byAge, (process) => processes[process.parent ?? -1]);
  /** @type {Map<Process, Branch>} */
  const placed = new Map();
  for (const root of [...(children.get(undefined) ?? []), ...byAge]) {
    /** @type {Branch[]} */
    const stack = [{ process: root, depth: 0 }];
    for (let branch = stack.pop(); branch; branch = stack.pop()) {
      if (placed.has(branch.process)) continue;
      placed.set(branch.process, branch);
      for (const process of children.get(branch.process)?.toReversed() ?? []) {
        stack.push({ process, depth: branch.depth + 1, parent: branch.process });
      }
    }
  }
  return [...placed.values()];
}

/** The method that a request or a reply is about, which the host names last. @param {Moment} moment */
function methodOf(moment) {
  return moment.what.split("`").at(-2);
}

/** From each request to its reply. @param {Moment[]} moments */
function waitsIn(moments) {
  const requests = grouped(
    moments.filter(({ kind }) => kind === "request"),
    methodOf,
  );
  return moments.flatMap((reply) => {
    const waiting = reply.kind === "reply" ? requests.get(methodOf(reply)) : undefined;
    const request = waiting?.[0] && waiting[0].atMs <= reply.atMs && waiting.shift();
    return request ? [{ from: request.atMs, to: reply.atMs }] : [];
  });
}

/** @param {Result} result */
function storyOf({ timeline = [], processes = [], kind }) {
  const symptom = kind?.split(" ")[0];
  const moments = timeline.toSorted((a, b) => a.atMs - b.atMs);
  const tree = processTree(processes);
  const lastMs = processes.reduce(
    (ms, { upMs, endedMs = 0 }) => Math.max(ms, upMs, endedMs),
    moments.at(-1)?.atMs ?? 0,
  );
  return {
    moments,
    tree,
    /** A report that names no symptom leaves it open. */
    survivorsAreFault: symptom === undefined || symptom === "survivor",
    waitIsFault: symptom === "no-reply",
    survivors: tree.filter(({ process }) => process.endedMs === undefined).map(({ process }) => process),
    deadline: moments.findLast(({ kind }) => kind === "deadline"),
    reply: moments.findLast((moment) => moment.kind === "reply" && methodOf(moment) !== "open"),
    /** When the host last saw the survivors. */
    verdictMs: moments.findLast(({ kind }) => kind === "alive")?.atMs ?? lastMs,
  };
}

/** @param {Process} process */
function fateOf({ endedMs }) {
  return endedMs === undefined ? "still alive" : `ended at ${timeSpan(endedMs)}`;
}

/** The picture in a few sentences, for those who cannot see it. @param {Story} story */
function gistOf({ tree, survivors, deadline, reply, verdictMs }) {
  const names =
    survivors
      .slice(0, 8)
      .map(({ name }) => name)
      .join(", ") + (survivors.length > 8 ? " and others" : "");
  return [
    `A timeline of the suite, the runner and ${counted(tree.length, "process")}.`,
    deadline && `The deadline came at ${timeSpan(deadline.atMs)}.`,
    reply && `The runner last replied at ${timeSpan(reply.atMs)}.`,
    survivors.length > 0 && `Still alive at ${timeSpan(verdictMs)}: ${names}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Everything in the picture, as tables. @param {Story} story */
function storyTables({ moments, tree }) {
  const events = moments.map(({ atMs, who, what }) => [`${atMs} ms`, who === "host" ? "suite" : who, prose(what)]);
  const processes = tree.map(({ process, parent }) => [
    process.name,
    [parent?.name, process.placement && `(${process.placement})`].filter(Boolean).join(" "),
    fateOf(process),
  ]);
  return [
    events.length > 0 && plainTable(["Time", "Who", "Event"], events),
    processes.length > 0 && plainTable(["Process", "Started by", "At the verdict"], processes),
  ];
}
