// screenshot FILE light|dark FRAGMENT PICTURE [FRAGMENT PICTURE]...
const { browse, go } = require("./browser");

const [target, colorScheme, ...shots] = process.argv.slice(2);
browse(
  target,
  async (page) => {
    for (let at = 0; at < shots.length; at += 2) {
      await go(page, shots[at]);
      await page.screenshot({ path: shots[at + 1] });
    }
  },
  { colorScheme },
);
