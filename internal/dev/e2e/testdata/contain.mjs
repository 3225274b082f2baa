// An operator waives one of two leaks and blocks the tool: node contain.mjs CHROMIUM ADMIN_URL TOKEN FINDING [SCREENSHOT_FOLDER]
import assert from "node:assert";
import { launch } from "./launch.mjs";

const [chromium, admin, token, finding, shots] = process.argv.slice(2);
const browser = await launch(chromium);
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(45_000);
  await page.setViewport({ width: 1200, height: 800 });
  const sees = (text) => page.waitForFunction((text) => document.body?.innerText.includes(text), { polling: 50 }, text);
  const click = (selector, text) => page.$$eval(selector, (all, text) => all.find((each) => each.innerText === text).click(), text);
  const look = (name) => shots && page.screenshot({ path: `${shots}/${name}.png`, fullPage: true });

  await page.goto(`${admin}/#token=${token}`);
  await sees("Targets");
  await page.goto(`${admin}/#/findings/${finding}`);
  await sees("First exchange");
  assert.equal((await page.$$("td a[href^='#/traffic/']")).length, 2);
  await page.type("[name=owner]", "ann");
  await page.type("[name=reason]", "a test key");
  await page.$eval("[name=instance]", (select) => (select.selectedIndex = 1));
  await click("button", "Waive");
  await sees("by ann: a test key");
  await look("instances");

  await click("a", "Block the tool");
  await sees("No tool is blocked");
  await page.type("[name=reason]", "it leaks");
  await click("button", "Count its calls");
  await sees("would have refused 2 calls");
  await look("block");
  await click("button", "Block it");
  await sees("Unblock");
  await look("blocks");
} finally {
  await browser.close();
}
