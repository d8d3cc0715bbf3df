// build URL: every view of a real build's phaseprof.db, against what the command line says of it.
const assert = require("node:assert/strict");
const {
  browse,
  change,
  click,
  column,
  expectUtilization,
  go,
  phaseprof,
  press,
  report,
  state,
  text,
} = require("./browser");

const summary = report("summary");
const steps = report("steps");
const picture = (page) => page.$eval("canvas", (canvas) => canvas.toDataURL());

async function samplesShown(page) {
  await page.focus("#frame-0");
  return Number((await text(page, ".status")).match(/(\d+) samples/)[1]);
}

async function overview(page) {
  assert.match(await text(page), /Bound by[^]*Data quality[^]*whole/);
  const frontend = await text(page, "tr:has-text('frontend') td:last-child");
  const expected = (100 * summary.cpu_seconds_by_category.frontend) / summary.cpu_seconds;
  assert.ok(Math.abs(parseFloat(frontend) - expected) < 1, `${frontend} for ${expected}`);
}

async function tables(page) {
  await click(page, "#view-steps");
  assert.deepEqual(
    await column(page, 1),
    steps.map((step) => step.name),
  );
  await page.getByRole("button", { name: "Step", exact: true }).focus();
  await press(page, "Enter");
  const names = steps.map((step) => step.name).sort();
  assert.deepEqual(await column(page, 1), names);
  await press(page, "Enter");
  assert.deepEqual(await column(page, 1), names.reverse());

  await click(page, `bdi:text-is("${steps[0].name}")`);
  await click(page, "#view-phases");
  const phases = report("phases", "--step", steps[0].name).filter(
    (phase) => !phase.estimated && phase.phase !== "[no phase]",
  );
  assert.deepEqual(new Set(await column(page, 1)), new Set(phases.map((phase) => phase.phase)));
  await click(page, "a:text-is('parse')");
  await click(page, "#view-flame");
  assert.equal(
    await samplesShown(page),
    report("summary", "--step", steps[0].name, "--phase", "parse").samples,
  );
  await click(page, ".chip");
  await click(page, ".chip");
  assert.equal(await samplesShown(page), summary.samples);
}

async function flameGraph(page) {
  await page.fill("#search", "CC1PLUS");
  const share = (100 * report("summary", "--tool", "cc1plus").samples) / summary.samples;
  assert.equal(await text(page, "#found"), `${share.toFixed(1)}% match`);
  await page.focus("#frame-0");
  await page.keyboard.press("ArrowDown");
  await press(page, "Enter");
  assert.match(await text(page, ".status"), /: cc1plus$/);
  await page.reload();
  await page.waitForSelector("#reset");
  assert.equal(await page.inputValue("#search"), "CC1PLUS");

  await click(page, "#invert");
  const hottest = report("functions").find(
    (each) => each.binary?.endsWith("/cc1plus") && /^\w+$/.test(each.function),
  );
  await click(page, `.flames button[aria-label="${hottest.function}"]`);
  assert.match(await text(page, ".status"), new RegExp(` ${hottest.self_samples} samples`));
  await click(page, "#annotate");
  const listed = phaseprof("annotate", "phaseprof.db", `cc1plus:${hottest.function}`);
  assert.deepEqual(
    await column(page, 3),
    listed.map((each) => each.address.toString(16)),
  );
}

async function timeline(page) {
  await go(page, "view=timeline");
  const box = await page.locator("canvas").boundingBox();
  const xOf = (seconds) => box.x + (box.width * seconds) / summary.wall_seconds;
  const lanes = [box.y + box.height - 44, box.y + box.height - 96];
  for (const y of lanes) {
    await page.mouse.move(xOf(steps[0].start_seconds + steps[0].wall_seconds / 2), y);
    if ((await text(page, ".status")).startsWith(steps[0].name)) break;
  }
  await change(page, () => page.mouse.down().then(() => page.mouse.up()));
  assert.equal(await text(page, "h2"), steps[0].name);
  await click(page, ".chip");

  await page.mouse.move(xOf(summary.wall_seconds / 4), lanes[0]);
  await page.mouse.down();
  await page.mouse.move(xOf(summary.wall_seconds / 2), lanes[0]);
  await change(page, () => page.mouse.up());
  const [from, to] = (await state(page)).range
    .split("-")
    .map((time) => time / 1e9 / summary.wall_seconds);
  assert.ok(Math.abs(from - 0.25) + Math.abs(to - 0.5) < 0.01, `${from} to ${to}`);

  const pictures = new Set();
  await page.focus("canvas");
  for (const key of ["+", "+", "ArrowRight"]) {
    await page.keyboard.press(key);
    pictures.add(await picture(page));
  }
  assert.equal(pictures.size, 3);
  await change(page, () => page.emulateMedia({ colorScheme: "dark" }));
  assert.ok(!pictures.has(await picture(page)));
  await click(page, "#view-flame");
  const samples = await samplesShown(page);
  assert.ok(samples > 0 && samples < summary.samples / 2);
}

async function utilization(page) {
  await go(page, "view=utilization");
  const point = await expectUtilization(page, "100 ms");
  await click(page, "tbody a");
  const { view, range } = await state(page);
  assert.equal(view, "timeline");
  assert.ok(Math.abs(parseInt(range) / 1e9 - point.worst[0].start_seconds) < 1e-6);
}

browse(process.argv[2], async (page) => {
  assert.doesNotMatch(page.url(), /token/);
  for (const part of [overview, tables, flameGraph, timeline, utilization]) await part(page);
  for (const link of await page
    .locator("nav a:not([aria-current])")
    .evaluateAll((all) => all.map((each) => each.id))) {
    await click(page, `#${link}`);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), link);
  }
});
