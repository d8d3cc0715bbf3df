// texts FILE FRAGMENT...: prints what the page says at each, after checking that it has no more
// elements that run or load anything than its own.
const assert = require("node:assert/strict");
const { browse, go, text } = require("./browser");

browse(process.argv[2], async (page) => {
  for (const fragment of process.argv.slice(3)) {
    await go(page, fragment);
    assert.equal(await page.locator("body :is(script, img, iframe)").count(), 0);
    console.log(`${fragment}: ${(await text(page)).replace(/\s+/g, " ")}`);
  }
});
