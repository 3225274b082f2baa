// Runs the cases in turn. It prints their names, and then for each its failure as a JSON string, which is empty if it passed.
import assert from "node:assert";
import { browser, desktop, page, sees, setting, shown, signIn, troubles } from "./browser.mjs";

try {
  const files = await Promise.all(["messages", "traffic", "pages", "layout", "access"].map((name) => import(`./${name}.mjs`)));
  const cases = Object.assign({}, ...files.map((file) => file.default));
  await page.goto(setting.Admin);
  await signIn(setting.Token, "Noor");
  await sees("attention");
  console.log("cases:", JSON.stringify(Object.keys(cases)));
  for (const [name, run] of Object.entries(cases)) {
    let failure = "";
    try {
      await page.setViewport(desktop);
      await run();
      assert.deepEqual(troubles, []);
    } catch (error) {
      failure = [error.stack, ...troubles, page.url(), (await shown()).slice(0, 1500)].join("\n");
    }
    troubles.length = 0;
    console.log(name + ":", JSON.stringify(failure));
  }
} finally {
  await browser.close();
}
