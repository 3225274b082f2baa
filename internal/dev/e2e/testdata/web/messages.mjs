import assert from "node:assert";
import { api, click, open, page, sees, shown, until } from "./browser.mjs";
import { exchanges } from "./seed.mjs";

const height = () => page.evaluate(() => document.documentElement.scrollHeight);

export default {
  async "only a raster image is drawn"() {
    await open("traffic/" + exchanges.chart, "image/svg+xml");
    await until(() => document.querySelector("main img").naturalWidth === 480);
    assert.equal((await page.$$("main img, main svg")).length, 1);
    assert.equal((await shown()).match(/not drawn/g).length, 2, "the SVG, and the SVG that claims to be a PNG");
    assert((await height()) < 2000);
  },

  async "a long text is folded, with its lines, a raw view, copy and download"() {
    await open("traffic/" + exchanges.log, 'The parcel left the "north" depot on time, as planned.\nThe parcel', "in 19,001 lines");
    assert((await height()) < 2000 && !(await shown()).includes("\\n"));
    await click("Show more");
    assert((await shown()).split("The parcel").length > 500);

    const recorded = (await api("traffic/" + exchanges.log)).response.text;
    await page.evaluate(() => {
      navigator.clipboard.writeText = async (text) => void (window.copied = text);
      const { createObjectURL } = URL;
      URL.createObjectURL = (blob) => (blob.text().then((text) => (window.saved = text)), (URL.createObjectURL = createObjectURL), "#" + location.hash.slice(1));
      HTMLAnchorElement.prototype.click = function () {
        window.savedAs = this.download;
        delete HTMLAnchorElement.prototype.click;
      };
      for (const button of document.querySelectorAll(".columns > .card:last-child > .row button")) button.click();
    });
    await sees("Copied", '"text":"The parcel left the \\"north\\" depot on time, as planned.\\nThe');
    await until(() => window.saved);
    assert(await page.evaluate((recorded) => window.copied === recorded && window.saved === recorded, recorded));
    assert.equal(await page.evaluate(() => window.savedAs), `exchange-${exchanges.log}-response.json`);
  },

  async "numbers and repeated keys are as recorded"() {
    await open("traffic/" + exchanges.prices, '"price": 10.10,', '"far": 1e400,', '"id": 12345678901234567890,', '"side": "left",', '"side": "right" repeated key');
  },

  async "markup in a message stays text"() {
    await open("traffic/" + exchanges.slow, "a string that holds JSON", '"note": "<b>fragile</b>"');
  },

  async "a challenge shows its headers"() {
    await open("traffic/" + exchanges.locked, "HTTP 401", 'Bearer realm="orders", scope="orders:read"', "2026-07-28");
  },
};
