// compare FILE: the page that compares base.db with phaseprof.db, against what `diff` says.
const assert = require("node:assert/strict");
const { browse, click, phaseprof, text } = require("./browser");
const { expectShown, expectTable } = require("./tables");

browse(process.argv[2], async (page) => {
  const diff = phaseprof("diff", "base.db", "phaseprof.db");
  const [, slower] = (await text(page, "h2")).match(/^The new build is (.*) slower$/);
  expectShown(slower, diff.totals[0].new - diff.totals[0].base, "The growth");
  const tiles = await page.locator(".tile b").allTextContents();
  diff.totals.forEach((total, at) => {
    const [base, now] = tiles[at].split(" → ");
    expectShown(base, total.base, total.name);
    expectShown(now, total.new, total.name);
  });
  await expectTable(
    page,
    "Step",
    diff.changed_steps.map((step) => ({
      Step: step.name,
      "Base CPU": step.base_cpu_seconds,
      "New CPU": step.new_cpu_seconds,
      Change: step.cpu_change_percent,
    })),
  );
  assert.match(await text(page), new RegExp(`Added steps[^]*${diff.added_steps[0].name}`));
  assert.equal(await page.locator("canvas").count(), 2);
  await click(page, "td a");
  assert.equal(await text(page, "aside h2"), diff.changed_steps[0].name);
});
