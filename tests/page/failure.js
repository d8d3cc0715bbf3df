// failure FILE: the page of the failed build, with 128 lanes, that tests/unit/page_test.cpp makes.
const assert = require("node:assert/strict");
const { browse, click, go, press, report, state, text } = require("./browser");

async function expectInSight(page, selector) {
  const { width, height } = page.viewportSize();
  const box = await page.locator(selector).boundingBox();
  assert.ok(
    box.y >= 0 && box.y + box.height <= height && box.x + box.width <= width,
    `${selector} at ${width}`,
  );
}

browse(process.argv[2], async (page) => {
  const failed = report("steps").find((step) => step.exit_status);
  assert.equal(await text(page, "h2"), "The build failed after 10 s, with status 2");
  assert.equal(await text(page, ".failure p"), `${failed.name} failed with status 1, after 2 s.`);
  assert.equal(await text(page, ".failure pre"), failed.command);
  await page.getByRole("button", { name: "Copy" }).click();
  await click(page, ".failure a");
  assert.equal(await text(page, "aside h2"), failed.name);
  await page.focus("#search");
  await page.keyboard.press("Control+v");
  assert.equal(await page.inputValue("#search"), failed.command);

  await page.fill("#search", "part12");
  assert.match(await text(page, "#found"), /^8 steps/);
  await press(page, "Enter");
  await press(page, "Enter");
  assert.equal(await text(page, "aside h2"), "part120.o");
  await page.focus("canvas");
  await page.keyboard.press("f");
  await page.waitForFunction(() => !location.hash.includes("zoom=0-"));
  const [from, to] = (await state(page)).zoom.split("-").map((time) => Math.round(time / 1e6));
  assert.deepEqual([from, to], [950, 2050]);
  for (const width of [1280, 390]) {
    await page.setViewportSize({ width, height: 760 });
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    await expectInSight(page, "aside h2");
  }

  await go(page, "view=waiting");
  assert.match(await text(page, "tbody tr"), /Network\s+10 s\s.*fetch/s);
});
