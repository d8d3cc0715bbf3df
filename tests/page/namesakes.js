// namesakes FILE TOOL...: prints whose code each tool's function `work` leads to.
const { browse, click, go, text } = require("./browser");

browse(process.argv[2], async (page) => {
  for (const tool of process.argv.slice(3)) {
    await go(page, { view: "flame", tool });
    await click(page, ".flames [aria-label=work]");
    await click(page, "#annotate");
    console.log(await text(page, ".pinned .faint"));
  }
});
