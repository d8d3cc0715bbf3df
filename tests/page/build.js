// build FILE LOG: the page of a real build's phaseprof.db, in each browser, both as the exported
// FILE and as served by the `view` whose output is in LOG.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const usePage = require("./actions");
const { inBrowser, visit } = require("./browser");
const expectFigures = require("./figures");

const [file, log] = process.argv.slice(2);
const latestUrl = () => readFileSync(log, "utf8").trim().split("\n").pop();

async function main() {
  for (const name of ["chromium", "firefox"]) {
    await inBrowser(name, async (browser) => {
      await visit(browser, file, (page) => expectFigures(page, ["none", "stage", "phase"]));
      await visit(browser, latestUrl(), async (page) => {
        assert.doesNotMatch(page.url(), /token/);
        await expectFigures(page, ["step"]);
        await usePage(page);
      });
    });
  }
}

main();
