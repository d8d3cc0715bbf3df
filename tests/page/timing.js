// timing FILE: for each view, the median of the seconds from opening the page until it is painted.
const { browse } = require("./browser");
const VIEWS = require("./views");

browse(process.argv[2], async (page, url) => {
  for (const view of VIEWS) {
    const times = [];
    for (let turn = 0; turn < 3; turn++) {
      await page.goto("about:blank");
      await page.goto(`${url}#${view}`);
      await page.waitForSelector("main section");
      const painted = (done) =>
        requestAnimationFrame(() => setTimeout(() => done(performance.now())));
      times.push(await page.evaluate(`new Promise(${painted})`));
    }
    console.log(view, times.sort((a, b) => a - b)[1] / 1000);
  }
});
