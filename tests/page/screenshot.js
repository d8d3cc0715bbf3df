// screenshot FILE light|dark FRAGMENT PICTURE [FRAGMENT PICTURE]...
// The variable PAGE_WIDTH sets the width of the window.
const { browse, go } = require("./browser");

const [target, colorScheme, ...shots] = process.argv.slice(2);
browse(
  target,
  async (page) => {
    for (let at = 0; at < shots.length; at += 2) {
      await go(page, shots[at]);
      await page.evaluate(() => new Promise(requestAnimationFrame));
      await page.screenshot({ path: shots[at + 1] });
    }
  },
  { colorScheme, viewport: { width: Number(process.env.PAGE_WIDTH ?? 1280), height: 760 } },
);
