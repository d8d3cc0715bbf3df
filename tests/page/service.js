// service URL TOKEN: the service's page, a link to it, and changes of its range. The service's
// windows are in the folder `state`, and are a second long.
const assert = require("node:assert/strict");
const { readdirSync, rmSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { browse, click, go, text } = require("./browser");

const windows = () =>
  readdirSync("state")
    .filter((name) => name.endsWith(".db"))
    .sort();

async function reopen(page, url) {
  await page.goto("about:blank");
  await page.goto(url);
  await page.waitForSelector("main");
}

async function ask(page, since, until) {
  await page.fill("[name=since]", since);
  await page.fill("[name=until]", until);
  await page.getByRole("button", { name: "Show", exact: true }).click();
  await page.waitForURL(new RegExp(`since=${since}&until=${until}`));
  return text(page, "[role=alert]");
}

browse(
  process.argv[2],
  async (page) => {
    await click(page, "#view-flame");
    assert.match(await text(page, ".flames"), /chain[^]*inner/);
    await click(page, "#view-utilization");
    assert.match(await text(page), /Utilization is not known/);

    await go(page, "view=overview&range=0-500000000");
    const [link, shown, newest] = [page.url(), await text(page, ".headline"), windows().pop()];
    while (windows().pop() === newest) await sleep(50);
    await reopen(page, link);
    assert.equal(await text(page, ".headline"), shown);
    assert.equal(await page.locator(".chip").count(), 1);
    rmSync(`state/${windows()[0]}`);
    await reopen(page, link);
    assert.match(await text(page, "[role=alert]"), /oldest windows that this link showed are gone/);
    assert.equal(await page.locator(".chip").count(), 0);

    assert.match(await ask(page, "3h", "2h"), /no finished window/);
    assert.match(await ask(page, "yesterday", "now"), /'yesterday' is not a time; write it like/);
    assert.match(await ask(page, "1h", "2h"), /ends before it begins/);
  },
  { httpCredentials: { username: "", password: process.argv[3] }, expected: /status of 400/ },
);
