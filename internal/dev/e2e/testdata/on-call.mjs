// An operator's night, by keyboard: node on-call.mjs CHROMIUM ADMIN_URL TOKEN TARGET [SCREENSHOT_FOLDER]
import assert from "node:assert";
import { launch } from "./launch.mjs";

const [chromium, admin, token, target, shots] = process.argv.slice(2);
const browser = await launch(chromium);
const page = await browser.newPage();
page.setDefaultTimeout(45_000);
await page.setViewport({ width: 1200, height: 620 });
const troubles = [];
page.on("pageerror", (error) => troubles.push(error.message));
page.on("dialog", (dialog) => troubles.push("a dialog: " + dialog.message()));
page.on("console", (message) => /Content Security|TrustedHTML/i.test(message.text()) && troubles.push(message.text()));

const sees = (text, on = page) => on.waitForFunction((text) => document.body?.innerText.includes(text), { polling: 50 }, text);

async function tabTo(text) {
  await sees(text);
  for (let presses = 0; presses < 200; presses++) {
    await page.keyboard.press("Tab");
    const label = await page.evaluate(() => (document.activeElement.labels?.[0] ?? document.activeElement).innerText);
    if (label.trim() === text) return;
  }
  assert.fail("the keyboard cannot reach " + text);
}

async function press(text, thenSee) {
  await tabTo(text);
  await page.keyboard.press("Enter");
  if (thenSee) await sees(thenSee);
}

async function fill(label, text) {
  await tabTo(label);
  await page.keyboard.type(text);
}

async function look(name) {
  assert.equal(await page.$("main img, main script"), null, "captured markup became an element");
  if (!shots) return;
  for (const [value, width] of [["dark", 420], ["light", 1200]]) {
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
    await page.setViewport({ width, height: 620 });
    await page.screenshot({ path: `${shots}/${name}-${value}.png`, fullPage: true });
  }
}

try {
  await page.goto(admin);
  await sees("Admin token");
  assert(!(await page.content()).includes(target));
  await fill("Admin token", "wrong\n");
  await sees("not accepted");
  await look("sign-in");
  await fill("Admin token", token + "\n");
  await sees("Review the drift");
  await look("targets");

  await press("Review the drift", "Now shown");
  console.log("added:", await page.$eval("ins", (added) => added.innerText));
  await look("drift");
  await press("Approve these changes", "Nothing awaits review");

  await press("Findings", "Last seen");
  await look("findings");
  await press("leak/secret", "Evidence");
  await look("finding");
  await fill("Owner", "on call");
  await fill("Reason", "a test key\n");
  await sees("Lift the waiver");

  await press("Traffic", "Live tail");
  await look("traffic");
  await press("tools/call", "Response");
  await look("exchange");

  await press("Targets", "Plot the last");
  await press(target, "Start a scan");
  await look("target");
  await press("Start a scan", "What it sent");
  await sees("Open the report");
  await look("scan");
  const opened = browser.waitForTarget((tab) => tab.url().startsWith("blob:"));
  await press("Open the report");
  const report = await (await opened).page();
  await sees("Security", report);
  assert.equal(await report.evaluate(() => document.styleSheets.length), 1, "the report's styles were refused");
  await report.close();

  await press("Scans", "Note");
  await look("scans");
  await press("Audit log", "baseline approved");
  await look("audit");

  await press("Sign out", "Admin token");
  await page.goto(`${admin}/#token=${token}`);
  await press("Traffic", "Live tail");
  assert(!page.url().includes(token));
  await fill("Live tail", " ");
  await page.waitForFunction(() => location.hash.includes("tail") && !document.querySelector("[aria-busy]") && document.querySelector("tbody a"));
  const newest = await page.$eval("tbody a", (anchor) => anchor.href);
  console.log("tailing");
  await page.waitForFunction((newest) => document.querySelector("tbody a")?.href !== newest, { polling: 50 }, newest);
  assert.deepEqual(troubles, []);
} catch (error) {
  console.error(troubles, await page.evaluate(() => document.body.innerText));
  throw error;
} finally {
  await browser.close();
}
