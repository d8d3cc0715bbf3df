// history URL TOKEN: the service's list of builds, their trend, and the pages of builds. The state
// directory is `state`. It has twelve builds in `<b>app`, of which the last six are slower, and then
// one that failed, job 4711.
const assert = require("node:assert/strict");
const { browse, click, column, phaseprof, text } = require("./browser");

const builds = phaseprof("report", "state", "builds");
const idsOf = (page, selector) =>
  page.$$eval(selector, (links) =>
    links.map((each) => new URL(each.href).searchParams.get("build")),
  );

async function follow(page, action, selector) {
  await action();
  await page.waitForSelector(selector);
}

browse(
  process.argv[2],
  async (page, url) => {
    assert.deepEqual(
      await idsOf(page, "tbody td:nth-child(2) a"),
      builds.map(({ id }) => id),
    );
    assert.deepEqual(
      await column(page, 7),
      builds.map(({ steps }) => String(steps)),
    );
    assert.match(await text(page, "tbody tr:nth-child(2)"), /passed[^]*<b>app[^]*job_id=job12/);

    await click(page, "#view-trend");
    const [changed] = phaseprof("report", "state", "trend").filter(({ change }) => change);
    assert.equal(changed.change.build, builds[6].id);
    assert.deepEqual(await idsOf(page, ".change a:first-of-type"), [changed.change.build]);
    assert.equal(await page.locator(".curve circle").count(), builds.length);
    await follow(page, () => page.click(".change a:last-of-type"), "#view-compare[aria-current]");
    assert.equal(new URL(page.url()).searchParams.get("base"), builds[7].id);

    await follow(page, () => page.click("#all-builds"), "#view-builds");
    await page.locator("tbody input").nth(1).check();
    await page.locator("tbody input").nth(12).check();
    await follow(page, () => page.click("#compare"), "#view-compare[aria-current]");
    assert.match(page.url(), new RegExp(`base=${builds[12].id}&build=${builds[1].id}`));

    await page.goto(url);
    await page.fill("[name=search]", "OTHER 4711");
    await follow(page, () => page.press("[name=search]", "Enter"), "tbody tr:only-child");
    await follow(page, () => page.click("tbody td:nth-child(2) a"), ".headline");
    assert.match(await text(page, ".headline"), /The build failed[^]*failed with status 3/);

    await follow(page, () => page.goto(`${url}?build=last`), ".headline");
    assert.equal(new URL(page.url()).search, `?build=${builds[0].id}`);
    await page.goto(`${url}?build=nothing`);
    assert.match(await text(page, "[role=alert]"), /There is no build 'nothing'/);
  },
  { httpCredentials: { username: "", password: process.argv[3] }, expected: /status of 404/ },
);
