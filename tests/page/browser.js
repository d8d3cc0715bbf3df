// Headless Chromium, in which any error on the console or any request to another place is a failure.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

function browse(target, work, options = {}) {
  const url = target.startsWith("http") ? target : pathToFileURL(target).href;
  const session = async () => {
    const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
    try {
      const page = await browser.newPage({ viewport: { width: 1280, height: 760 }, ...options });
      const faults = [];
      page.on("console", (message) => faults.push(message.text()));
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on(
        "dialog",
        (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss(),
      );
      page.on("request", (request) => {
        if (new URL(request.url()).host !== new URL(url).host) faults.push(request.url());
      });
      await page.goto(url);
      await page.waitForSelector("main");
      await work(page, url);
      assert.deepEqual(faults, []);
    } finally {
      await browser.close();
    }
  };
  session().catch((error) => {
    console.error(error);
    process.exitCode = 1;
  });
}

// Does what changes the URL, and waits until the page has been drawn again.
async function change(page, action) {
  const before = await page.$("main");
  await action();
  await page.waitForFunction((old) => !old.isConnected, before);
}

const click = (page, selector) => change(page, () => page.locator(selector).first().click());
const press = (page, key) => change(page, () => page.keyboard.press(key));
const go = (page, fragment) =>
  change(page, () => page.evaluate((text) => (location.hash = text), fragment));
const text = (page, selector = "main") => page.locator(selector).first().innerText();
const column = (page, number) => page.locator(`tbody td:nth-child(${number})`).allTextContents();
const state = (page) =>
  page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

function phaseprof(...words) {
  return JSON.parse(execFileSync(process.env.PP, [...words, "--format", "json"]));
}

const report = (view, ...flags) => phaseprof("report", "phaseprof.db", view, ...flags);

// The page and the command line each have their own code for this.
async function expectUtilization(page, window, ...flags) {
  await page.locator(`circle[aria-label^="${window}:"]`).dispatchEvent("click");
  await page.getByRole("heading", { name: `Windows of ${window}` }).waitFor();
  const [point] = report("utilization", "--windows", window.replace(" ", ""), ...flags);
  const shown = [...(await text(page, "#figures")).matchAll(/: ([\d.]+)%/g)].map(
    (match) => match[1],
  );
  const worst = (await column(page, 2)).map(parseFloat);
  const expected = [
    point.minimum,
    ...Object.values(point.quantiles),
    ...point.worst.map((each) => each.utilization),
  ];
  assert.equal(shown.length + worst.length, expected.length);
  [...shown, ...worst].forEach((each, at) =>
    assert.ok(
      Math.abs(each - 100 * expected[at]) < 0.07,
      `${flags}: ${shown} ${worst} for ${expected}`,
    ),
  );
  return point;
}

module.exports = {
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
};
