// count FILE [FRAGMENT SELECTOR]...: prints how many elements match each selector at its fragment.
const { browse, go } = require("./browser");

browse(process.argv[2], async (page) => {
  for (let at = 3; at < process.argv.length; at += 2) {
    await go(page, process.argv[at]);
    console.log(await page.locator(process.argv[at + 1]).count());
  }
});
