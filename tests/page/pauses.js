// pauses FILE: the utilization options, on a phaseprof.db of the go-gc preset.
const assert = require("node:assert/strict");
const { browse, click, expectUtilization, go, press, text } = require("./browser");

browse(process.argv[2], async (page) => {
  const computed = () => page.evaluate(() => performance.getEntriesByName("curve").length);
  await click(page, "#view-utilization");
  await expectUtilization(page, "10 ms", "--pauses", "stop-the-world,background,assist");
  await click(page, "label:has-text('sweep') input");
  await expectUtilization(page, "20 ms", "--pauses", "*");
  await click(page, "label:has-text('background') input");
  await click(page, "label:has-text('Per-thread') input");
  await expectUtilization(page, "50 ms", "--pauses", "stop-the-world,assist,sweep", "--per-thread");
  assert.equal(await computed(), 4);
  await click(page, "label:has-text('System') input");
  await click(page, "label:has-text('background') input");
  await page.focus("#point");
  await press(page, "ArrowRight");
  await press(page, "ArrowRight");
  assert.match(await text(page), /Windows of 100 ms/);
  assert.equal(await computed(), 4);

  await go(page, "view=utilization&pauses=nap");
  assert.match(
    await text(page, "[role=alert]"),
    /“nap” is not valid for pauses. Choose from .*assist/,
  );
  await go(page, "view=utilization&scope=core");
  assert.match(await text(page, "[role=alert]"), /Choose from system, thread/);
});
