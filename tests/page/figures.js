// Checks that the figures of each view are those that the command line gives for phaseprof.db.
const assert = require("node:assert/strict");
const { expectUtilization, go, phaseprof, report, text } = require("./browser");
const { expectShown, expectTable, rowsOf } = require("./tables");

const ALL_ROWS = 100000;
const sum = (values) => values.reduce((total, value) => total + value, 0);

async function headline(page) {
  await go(page, "view=overview");
  const summary = report("summary");
  const [, time] = (await text(page, "h2")).match(/^The build passed in (.*)/);
  if (summary.wall_seconds < 119) expectShown(time, summary.wall_seconds, "The build's time");
  const tiles = await page.locator(".tile b").allTextContents();
  for (const [at, key] of [
    [0, "wall_seconds"],
    [1, "cpu_seconds"],
    [2, "steps"],
    [4, "chain_seconds"],
    [5, "peak_concurrent_rss_bytes"],
  ])
    expectShown(tiles[at], summary[key], key);
  const shares = Object.values(summary.wall_share_by_bound).filter((share) => share >= 0.005);
  const shown = await page.locator(".answers .legend b").allTextContents();
  assert.equal(shown.length, shares.length);
  shares.forEach((share, at) => expectShown(shown[at], 100 * share, "A share of the wall time"));
  const causes = (await rowsOf(page, "Work")).map((row) => row.On);
  assert.deepEqual(
    causes,
    summary.causes.map((cause) => cause.name),
  );

  const advice = report("advice");
  const best = (await page.locator("#advice b").allTextContents())[0];
  assert.equal(best?.toLowerCase(), advice[0]?.action.toLowerCase());
  await go(page, "view=advice");
  const savings = await page.locator(".prose .good").allTextContents();
  assert.equal(savings.length, advice.length);
  advice.forEach(({ saves_cpu_seconds: cpu, saves_wall_seconds: wall }, at) => {
    if (cpu) expectShown(savings[at].match(/(\S+ \S+) of CPU/)[1], cpu, "The CPU saved");
    if (wall)
      expectShown(savings[at].match(/(\S+ \S+) of wall/)[1], Math.abs(wall), "The time saved");
  });
}

async function causes(page) {
  const tables = {
    headers: [
      "Header",
      (row) => ({
        Header: row.header,
        Self: row.self_cpu_seconds,
        Templates: row.instantiation_cpu_seconds,
        Rebuild: row.rebuild_cpu_seconds,
      }),
    ],
    templates: ["Template", (row) => ({ Template: row.template, Self: row.self_cpu_seconds })],
    compiled: ["Function", (row) => ({ Function: row.function })],
    passes: ["Pass", (row) => ({ Pass: row.pass, Tool: row.tool })],
  };
  for (const [of, [first, own]] of Object.entries(tables)) {
    await go(page, { view: "causes", of });
    const rows = report(of, "--limit", "200");
    assert.ok(rows.length > 0, of);
    await expectTable(
      page,
      first,
      rows.map((row) => ({
        ...own(row),
        CPU: row.cpu_seconds,
        Share: row.cpu_percent,
        Steps: row.steps,
      })),
    );
  }
}

async function schedule(page) {
  await go(page, "view=chain");
  await expectTable(
    page,
    "Step",
    report("chain").map((row) => ({
      Step: row.name,
      Start: row.start_seconds,
      Wall: row.wall_seconds,
      "Of the path": row.chain_percent,
      Delay: row.delay_seconds,
    })),
  );
  for (const [choice, flags] of [
    [{}, []],
    [{ cores: 1, ordering: 1 }, ["--cores", "3", "--no-ordering"]],
  ]) {
    await go(page, { view: "whatif", ...choice });
    const row = (await rowsOf(page, "Jobs")).find(({ Jobs }) => Jobs === "-j3");
    const answer = phaseprof("whatif", "phaseprof.db", "--jobs", "3", ...flags);
    expectShown(row.Wall, answer.wall_seconds, "The time at -j3");
    expectShown(row["Peak memory, at most"], answer.peak_concurrent_rss_bytes, "The memory at -j3");
  }
  await go(page, "view=stages");
  const lines = await page.locator("summary").allTextContents();
  assert.equal(lines.length, report("stages").length);
  report("stages").forEach((stage, at) => {
    const [, wall, cpu, steps] = lines[at].match(/^\D+(.*) wall, (.*) of CPU, (\d+) step/);
    expectShown(wall, stage.wall_seconds, `The time of ${stage.stage}`);
    expectShown(cpu, stage.cpu_seconds, `The CPU of ${stage.stage}`);
    expectShown(steps, stage.steps, `The steps of ${stage.stage}`);
  });
  await go(page, "view=utilization");
  await expectUtilization(page, "100 ms");
}

async function samplesOf(page, frame) {
  await page.focus(frame);
  return Number((await text(page, ".status")).match(/(\d+) samples/)[1]);
}

// `choice` is the page's filter, and `flags` is the same for the command line.
async function filtered(page, choice, flags) {
  const open = (view, more) => go(page, { view, ...choice, ...more });
  const summary = report("summary", ...flags);
  await open("overview");
  await expectTable(
    page,
    "Category",
    Object.entries(summary.cpu_seconds_by_category).map(([Category, CPU]) => ({ Category, CPU })),
  );

  const steps = report("steps", ...flags);
  await open("steps");
  await expectTable(
    page,
    "Step",
    steps.map((step) => ({
      ...{
        Step: step.name,
        Start: step.start_seconds,
        Wall: step.wall_seconds,
        CPU: step.cpu_seconds,
      },
      ...{ "Waiting for a CPU": step.runqueue_seconds, "I/O wait": step.io_wait_seconds },
      ...{ Slack: step.slack_seconds, "Peak memory": step.peak_rss_bytes },
    })),
  );
  await open("waiting");
  const waits = steps.map((step) => ({
    CPU: step.runqueue_seconds,
    "I/O": step.io_wait_seconds,
    ...step.wait_seconds,
  }));
  await expectTable(
    page,
    "Waiting for",
    Object.keys(waits[0]).map((reason) => ({
      "Waiting for": reason[0].toUpperCase() + reason.slice(1),
      Time: sum(waits.map((each) => each[reason])),
    })),
  );

  await open("phases");
  const phases = report("phases", ...flags).filter(
    (row) => row.phase !== "[no phase]" || row.cpu_seconds !== 0,
  );
  await expectTable(
    page,
    "Phase",
    phases.map((row) => ({
      ...{ Phase: row.phase + (row.estimated ? " ~" : ""), Tool: row.tool },
      ...{ CPU: row.cpu_seconds, "Self CPU": row.self_cpu_seconds },
      ...(row.phase !== "[no phase]" && {
        Wall: row.wall_seconds,
        Count: row.count,
        "Peak memory": row.peak_rss_bytes,
      }),
    })),
  );

  // Drawing every function would be slow, so a search picks about a hundred.
  await open("functions", { rows: ALL_ROWS, search: "cp_" });
  const functions = report("functions", ...flags).filter((row) => /cp_/i.test(row.function));
  await expectTable(
    page,
    "Function",
    functions.map((row) => ({
      Function: row.function,
      "Self samples": row.self_samples,
      "Total samples": row.total_samples,
      Total: row.total_percent,
    })),
  );

  await open("flame");
  assert.equal(await samplesOf(page, "#frame-0"), summary.samples);
  const [template] = report("templates", ...flags, "--limit", "1");
  await open("causes", { of: "flame", search: template.template, merged: 1 });
  const all = await samplesOf(page, "#frame-0");
  assert.ok(all >= template.samples && all < summary.samples);
  await open("causes", { of: "flame", search: template.template, merged: 1, inverted: 1 });
  if (template.self_cpu_seconds > 0) {
    const self = await samplesOf(page, `.flames [aria-label="${template.template}"][id^=frame-1]`);
    assert.equal(self, Math.round(template.self_cpu_seconds / summary.period_seconds));
  }
}

// `filters` names those to try, of none, step, stage and phase.
module.exports = async function expectFigures(page, filters) {
  const [slowest] = report("steps", "--sort", "cpu");
  const step = report("steps", "--sort", "start").findIndex(({ id }) => id === slowest.id);
  const sampled = "template instantiation";
  const choices = {
    none: [{}, []],
    step: [{ step, phase: "parse" }, ["--step", slowest.name, "--phase", "parse"]],
    stage: [{ stage: "build", tool: "cc1plus" }, ["--stage", "build", "--tool", "cc1plus"]],
    phase: [{ phase: sampled }, ["--phase", sampled]],
  };
  for (const name of filters) await filtered(page, ...choices[name]);
  if (filters.includes("none")) for (const part of [headline, causes, schedule]) await part(page);
};
