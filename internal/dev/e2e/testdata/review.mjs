// Lets one of two changes through: node review.mjs CHROMIUM ADMIN_URL TOKEN [SCREENSHOT]
import assert from "node:assert";
import { launch } from "./launch.mjs";

const [chromium, admin, token, screenshot] = process.argv.slice(2);
const browser = await launch(chromium);
const page = await browser.newPage();
page.setDefaultTimeout(45_000);
const troubles = [];
page.on("pageerror", (error) => troubles.push(error.message));

const sees = (text) => page.waitForFunction((text) => document.body?.innerText.includes(text), { polling: 50 }, text);

async function press(text, thenSee, reason) {
  const button = await page.waitForSelector(`button::-p-text(${text})`);
  if (reason) await (await button.evaluateHandle((element) => element.parentElement.querySelector("input"))).type(reason);
  await button.click();
  await sees(thenSee);
}

try {
  await page.goto(`${admin}/#token=${token}`);
  await (await page.waitForSelector("a::-p-text(Review the drift)")).click();
  for (const text of ['The parameter "id" was optional, and is now required.', "This text is poisoned", "2 recorded calls by 1 caller", "by a 2026-07-28 client"]) {
    await sees(text);
  }
  const shown = await page.evaluate(() => document.body.innerText);
  assert(!shown.includes("(absent)") && !shown.includes("Approve tool echo"));
  if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });

  await press("Serve the poisoned tool echo", "Confirm that you have read");
  await press("Approve tool lookup", "Undo for tool lookup", "release 4.2");
  await press("Reject tool echo", "Nothing awaits review");
  await press("Undo for tool echo", "This text is poisoned");
  await press("Reject tool echo", "Nothing awaits review", "not ours");
  assert.deepEqual(troubles, []);
} catch (error) {
  console.error(troubles, await page.evaluate(() => document.body.innerText));
  throw error;
} finally {
  await browser.close();
}
