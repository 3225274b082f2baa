import assert from "node:assert";
import { api, click, enter, eventually, lookup, open, page, sees, shown, texts, until } from "./browser.mjs";
import { findings } from "./seed.mjs";

/** The ids of the scans and the replay that the cases start. */
export const scans = {};

async function scan(name, target, dry) {
  await open("targets/" + target, "Start a scan");
  await enter("profile", "quick");
  if (dry) await page.click("[name=dry]");
  await click("Start a scan", "took");
  scans[name] = page.url().split("/").at(-1);
}

export default {
  async "the worst target is first, with its state"() {
    await open("targets", "of 12 targets need attention", "The others");
    const cards = await texts("main .card");
    assert.match(cards[0], /^search\s+down[^]*It cannot be reached/);
    assert.match(cards[1], /^mail[^]*1 critical[^]*security\/exfiltration/);
    assert.match(cards.find((card) => card.startsWith("warehouse")), /enforced[^]*2 tools hidden[^]*2 calls were blocked in the last hour/);
    assert((await texts("td:first-child")).includes("calendar"));
  },

  async "a failing tool and lost traffic are told in words"() {
    for (let call = 0; call < 10; call++) await lookup("bob", "web", "fine-" + call);
    await lookup("bob", "web", "packed");
    await eventually("targets/web", async ({ state }) => (await lookup("bob", "web", "broken")) && state === "failing");
    await open("targets", "lookup is failing since", "exchanges were not judged in the last day");
    await click("Its calls", "transport_error");
  },

  async "all of a target's page refreshes"() {
    await open("targets/calendar", "Verdict", "pass");
    await page.focus("[name=profile]");
    await lookup("dee", "calendar", "key");
    await sees("leak/secret", "1 high");
    await until(() => /Verdict\s+fail/.test(document.body.innerText));
    assert.equal(await page.evaluate(() => document.activeElement.name), "profile");
  },

  async "a parameter that became required is told in words"() {
    await open("drift/warehouse", 'The parameter "id" was optional, and is now required.');
    assert(!(await shown()).includes("(absent)"));
  },

  async "a scan shows what ran and what it found"() {
    await scan("whole", "shop");
    await sees("Profile\nquick", "read-only: tools that say", "by Noor (web)", "Verdict");
    const { result } = await api("scans/" + scans.whole);
    await sees(`Findings (${result.findings.length})`, result.probing.families[0]);
    await scan("dry", "warehouse", true);
    await sees("no verdict and no score", "Found in the listing", "tool-poisoning", "What a scan would send");
    assert.doesNotMatch(await shown(), /Verdict|Scores/);
    await open("scans", "dry run", "quick", "read-only", "Noor (web)", "up to ");
  },

  async "a scan's finding leads to the exchange that showed it"() {
    await scan("poisoned", "warehouse");
    await click("security/tool-poisoning", "by scans");
    await click("Its traffic", "none older");
    assert.match(await shown(".call[aria-current]"), /tools\/list[^]*tool-poisoning/);
  },

  async "a replay is started, and shows what would break"() {
    await open("replays", "Replay the recording of shop");
    await click("Start a replay", "Replay of shop against tickets", "Verdict", "The smallest example");
    scans.replay = page.url().split("/").at(-1);
  },

  async "counts agree with their tables, and an overflow is shown"() {
    await open("findings/" + findings.leak, "Waive");
    await enter("reason", "a test key");
    await click("Waive", "Lift the waiver");
    for (const target of ["shop", "warehouse"]) {
      await open("targets/" + target, "Open findings");
      const counts = await page.$$eval(".card .row a[href^='#/findings?']", (all) => all.map((anchor) => [parseInt(anchor.innerText), anchor.hash.slice(2)]));
      const sum = counts.reduce((sum, [count]) => sum + count, 0);
      assert(sum > 0);
      await sees(`Open findings (${sum})`);
      assert.equal((await page.$$("tbody tr")).length, sum);
      for (const [count, place] of counts) {
        await open(place, `${count} finding`);
        assert.equal((await page.$$("tbody tr")).length, count);
      }
    }
    for (const place of ["targets/legacy", "findings?target=legacy"]) await open(place, "has more findings on legacy than are kept");
  },

  async "the audit log says who, what and why, with links"() {
    await open("drift/docs", "read_13");
    await enter("all-reason", "release 4.2");
    await click("Approve these changes", "Nothing awaits review");
    await api("blocks", "POST", { tool: "export_orders", target: "crm", reason: "it times out" });
    await open("audit", "baseline approved");
    const rows = await texts("tbody tr");
    const approval = rows.find((row) => row.includes("baseline approved"));
    for (let tool = 0; tool < 14; tool++) assert(approval.includes(`"read_${tool}"`));
    assert.match(approval, /Noor \(web\)[^]*docs[^]*release 4\.2/);
    assert.match(rows.find((row) => row.includes("finding waived")), /Noor \(web\)[^]*leak\/secret on tool lookup, owned by Noor until [\d-]+ [^]*a test key/);
    assert.match(rows.find((row) => row.includes("tool blocked")), /export_orders on crm[^]*it times out/);
    await page.click(`a[href='#/findings/${findings.leak}']`);
    await sees("Lift the waiver");
  },

  async "usage has plots, unused tools, mistakes and loops"() {
    await open("usage?target=files&user=cyd", "8 tool calls by 1 caller", "Loops", "\tcyd\t", "export_orders");
    assert.equal((await page.$$("figure svg")).length, 4);
    await page.click("figure a");
    await sees("none older", "cyd");
    await open("usage?target=crm", "3 tool_error", "Arguments that agents get wrong");
    await click("An example", '"id": 1042');
  },
};
