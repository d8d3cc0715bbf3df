// service URL TOKEN: the service's page, and a change of its range.
const assert = require("node:assert/strict");
const { browse, click, text } = require("./browser");

browse(
  process.argv[2],
  async (page) => {
    await click(page, "#view-flame");
    assert.match(await text(page, ".flames"), /chain[^]*inner/);
    await page.fill("[name=since]", "3h");
    await page.fill("[name=until]", "2h");
    await page.getByRole("button", { name: "Show", exact: true }).click();
    await page.waitForURL(/since=3h&until=2h/);
    assert.match(await text(page), /no finished window/);
  },
  { httpCredentials: { username: "", password: process.argv[3] } },
);
