import assert from "node:assert";
import { open, page, sees, setting, shown, signIn, texts, valueOf } from "./browser.mjs";
import { photograph, places } from "./layout.mjs";

export default {
  async "a token in curly quotes is refused with the cause"() {
    await signIn(`“${setting.Token}”`);
    await sees("not accepted. It holds a quotation mark “ (U+201C)");
    assert.equal(await valueOf("token"), `“${setting.Token}”`);
    await photograph("sign-in");
  },

  async "a viewer is named, and offered no change"() {
    await signIn(setting.Viewer);
    await sees("Sign out");
    assert.match(await shown("#account"), /dev\s+viewer/);
    for (const name of ["target", "drift", "decided", "finding", "flow", "replays", "blocks"]) {
      await open(places[name]());
      const changes = (await texts("main button, main a")).filter((text) => /^(Start|Approve|Reject|Serve|Undo|Waive|Lift|Block|Unblock|Count)/.test(text));
      assert.deepEqual(changes, []);
      assert(await page.$eval("#notice", (notice) => notice.hidden));
    }
  },

  async "an SSO proxy signs in without a token"() {
    await page.setExtraHTTPHeaders({ "X-Forwarded-Email": "ada@example.com" });
    await page.evaluate(() => sessionStorage.clear());
    await page.reload();
    await sees("ada@example.com", "operator");
    await open("blocks", "Unblock");
    assert(!(await shown()).includes("Sign out"));
  },
};
