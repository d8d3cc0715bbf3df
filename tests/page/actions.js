// Uses the page of a real build's phaseprof.db with the mouse and the keyboard.
const assert = require("node:assert/strict");
const {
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
const VIEWS = require("./views");

const picture = (page) => page.$eval("canvas", (canvas) => canvas.toDataURL());

async function samplesShown(page) {
  await page.focus("#frame-0");
  return Number((await text(page, ".status")).match(/(\d+) samples/)[1]);
}

async function tables(page) {
  const steps = report("steps");
  await go(page, "view=overview");
  assert.match(await text(page), /Bound by[^]*Data quality[^]*whole/i);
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

  const [{ name, command }] = report("steps", "--sort", "cpu");
  await click(page, `td[title="${name}"] a`);
  assert.equal(await text(page, "aside h2"), name);
  assert.equal(await text(page, "aside pre"), command);
  await click(page, "#view-phases");
  await click(page, "a:text-is('parse')");
  await click(page, "#view-flame");
  assert.equal(
    await samplesShown(page),
    report("summary", "--step", name, "--phase", "parse").samples,
  );
  await click(page, ".chip");
  await click(page, ".chip");
  assert.equal(await samplesShown(page), report("summary").samples);
}

async function flameGraph(page) {
  await page.fill("#search", "CC1PLUS");
  const share = (100 * report("summary", "--tool", "cc1plus").samples) / report("summary").samples;
  assert.equal(await text(page, "#found"), `${share.toFixed(1)}% match`);
  await page.focus("#frame-0");
  await page.keyboard.press("ArrowDown");
  await press(page, "Enter");
  assert.match(await text(page, ".status"), /: cc1plus$/);
  await page.reload();
  await page.waitForSelector("#reset");
  assert.equal(await page.inputValue("#search"), "CC1PLUS");

  // Every sample that matches is under a highlight, though this function's frames are all narrow.
  await go(page, "view=flame&search=ggc_internal_alloc");
  const widths = (selector) =>
    page.$$eval(selector, (all) =>
      all.reduce((sum, each) => sum + parseFloat(each.style.width), 0),
    );
  const found = parseFloat(await text(page, "#found"));
  const hidden = await widths(".hidden-match");
  assert.ok(
    hidden > 0 && Math.abs(hidden + (await widths(".match")) - found) < 0.06,
    `${hidden} of ${found}`,
  );

  await go(page, "view=flame");
  await click(page, "#invert");
  assert.ok((await widths("[id^=frame-1-]")) > 99.7);
  assert.ok((await widths("[id^=frame-1-].rest")) <= 30);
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
  const hot = listed.reduce((best, each) => (each.samples > best.samples ? each : best));
  assert.equal(await text(page, "tr.chosen td:nth-child(3)"), hot.address.toString(16));
  const { y } = await page.locator("tr.chosen").boundingBox();
  assert.ok(y > 80 && y < 740, `the hottest line is at ${y}`);
}

// Returns the colours in a row of the canvas that are not grey, and not in the legend.
function strangeColors(page, y) {
  return page.$eval(
    "canvas",
    (canvas, row) => {
      const swatches = [...document.querySelectorAll("#legend .swatch")];
      const legend = swatches.map((each) => getComputedStyle(each).backgroundColor.match(/\d+/g));
      const { data } = canvas.getContext("2d").getImageData(0, row, canvas.width, 1);
      const pixels = Array.from({ length: canvas.width }, (_, x) => [
        ...data.slice(4 * x, 4 * x + 3),
      ]);
      const colored = pixels.filter((pixel) => Math.max(...pixel) - Math.min(...pixel) > 30);
      const isKnown = (pixel) =>
        legend.some((key) => pixel.every((part, at) => Math.abs(part - key[at]) <= 1));
      return colored.length === 0
        ? ["nothing is drawn"]
        : colored.filter((pixel) => !isKnown(pixel));
    },
    y,
  );
}

async function timeline(page) {
  const { wall_seconds: wall, samples } = report("summary");
  const [step] = report("steps", "--sort", "cpu");
  await go(page, "view=timeline");
  const box = await page.locator("canvas").boundingBox();
  const xOf = (seconds) => Math.round(box.x + (box.width * seconds) / wall);
  // The row of the critical path has no outlines, and has that step.
  const y = 188;
  assert.deepEqual(await strangeColors(page, y), []);
  await page.mouse.move(xOf(step.start_seconds + step.wall_seconds / 10), Math.round(box.y + y));
  const tip = await text(page, "[role=tooltip]");
  assert.ok(tip.startsWith(step.name) && /parse[^]*On the critical path/.test(tip), tip);
  await change(page, () => page.mouse.down().then(() => page.mouse.up()));
  assert.equal(await text(page, "aside h2"), step.name);
  await click(page, ".chip");

  await page.mouse.move(xOf(wall / 4), Math.round(box.y + y));
  await page.mouse.down();
  await page.mouse.move(xOf(wall / 2), Math.round(box.y + y));
  await change(page, () => page.mouse.up());
  const [from, to] = (await state(page)).range.split("-").map((time) => time / 1e9 / wall);
  assert.ok(Math.abs(from - 0.25) + Math.abs(to - 0.5) < 0.01, `${from} to ${to}`);

  const pictures = new Set();
  await page.focus("canvas");
  for (const key of ["+", "+", "ArrowRight"]) {
    await page.keyboard.press(key);
    pictures.add(await picture(page));
  }
  assert.equal(pictures.size, 3);
  // Playwright cannot yet change Firefox's colour scheme.
  if (!(await page.evaluate(() => navigator.userAgent.includes("Firefox")))) {
    await change(page, () => page.emulateMedia({ colorScheme: "dark" }));
    assert.ok(!pictures.has(await picture(page)));
  }
  await click(page, "#view-flame");
  const inRange = await samplesShown(page);
  assert.ok(inRange > 0 && inRange < samples / 2);
}

async function utilization(page) {
  await go(page, "view=utilization");
  const point = await expectUtilization(page, "100 ms");
  await click(page, "tbody a");
  const { view, range } = await state(page);
  assert.equal(view, "timeline");
  assert.ok(Math.abs(parseInt(range) / 1e9 - point.worst[0].start_seconds) < 1e-6);
}

async function widths(page) {
  for (const width of [1280, 390]) {
    await page.setViewportSize({ width, height: 760 });
    for (const view of VIEWS) {
      await go(page, `${view}&rows=20`);
      assert.ok(
        (await page.evaluate(() => document.documentElement.scrollWidth)) <= width,
        `${view} at ${width}`,
      );
    }
  }
}

module.exports = async function usePage(page) {
  for (const part of [tables, flameGraph, timeline, utilization, widths]) await part(page);
};
