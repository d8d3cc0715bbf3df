// Headless browsers, in which any error on the console or any request to another place is a failure.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const playwright = require("playwright-core");

const LAUNCHERS = {
  chromium: () => playwright.chromium.launch({ executablePath: "/usr/bin/chromium" }),
  // Playwright's usual driver needs its own build of Firefox. This one uses WebDriver BiDi.
  firefox: () =>
    playwright._bidiFirefox.launch({
      channel: "moz-firefox",
      executablePath: "/usr/bin/firefox-esr",
    }),
};

// Opens a file or a URL, and does the work there. `expected` matches console messages to allow.
async function visit(browser, target, work, { expected, ...options } = {}) {
  const url = target.startsWith("http") ? target : pathToFileURL(target).href;
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 }, ...options });
  const faults = [];
  page.on("console", (message) => expected?.test(message.text()) || faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => {
    const { host, protocol } = new URL(request.url());
    if (protocol !== "data:" && host !== new URL(url).host) faults.push(request.url());
  });
  try {
    await page.goto(url);
    await page.waitForSelector("main");
    await work(page, url);
  } finally {
    assert.deepEqual(faults, []);
  }
  await page.close();
}

async function inBrowser(name, work) {
  const browser = await LAUNCHERS[name]();
  try {
    await work(browser);
  } catch (error) {
    console.error(`In ${name}:`, error);
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
}

// The variable PAGE_BROWSER may choose firefox.
function browse(target, work, options) {
  return inBrowser(process.env.PAGE_BROWSER ?? "chromium", (browser) =>
    visit(browser, target, work, options),
  );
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
  page.evaluate(
    (text) =>
      new Promise((done) => {
        if (location.hash === `#${text}`) return done();
        // The page's own listener was added earlier, so it has drawn by the time that this one runs.
        addEventListener("hashchange", () => done(), { once: true });
        location.hash = text;
      }),
    String(new URLSearchParams(fragment)),
  );
const text = (page, selector = "main") => page.locator(selector).first().innerText();
const column = (page, number) => page.locator(`tbody td:nth-child(${number})`).allTextContents();
const state = (page) =>
  page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

const answers = new Map();

function phaseprof(...words) {
  const key = JSON.stringify(words);
  if (!answers.has(key))
    answers.set(
      key,
      execFileSync(process.env.PP, [...words, "--format", "json"], { maxBuffer: 1e8 }),
    );
  return JSON.parse(answers.get(key));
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
  inBrowser,
  phaseprof,
  press,
  report,
  state,
  text,
  visit,
};
