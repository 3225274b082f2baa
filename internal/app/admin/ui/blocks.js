import { call, route, targetNames } from "./api.js";
import { banner, box, card, fill, h, link, quiet, table } from "./dom.js";
import { when } from "./format.js";
import { button, choice, field, forOperators, form } from "./forms.js";
import { live } from "./live.js";

const everywhere = "every target";

/** @param {ToolBlock[]} blocks @param {Visit} visit */
function blocksTable(blocks, visit) {
  return table(["Tool", "On", "Since", "Expires", "By", "Reason", ""], blocks.map(({ tool, target, time, expires, actor, reason }) => [
    link(tool, ["traffic"], { name: tool, target, outcome: "blocked" }),
    target ? link(target, ["targets", target]) : everywhere,
    when(time), when(expires) || "never", actor, box("sentence", reason),
    forOperators(button("Unblock", () => call(route(["blocks", tool], { target }), "DELETE").then(visit.reload), "small")),
  ]), "No tool is blocked.");
}

/** @type {Page} */
export async function blocksPage(visit) {
  const names = await targetNames();
  const confirmation = h("div", { role: "status" });
  /** @param {Record<string, string>} values */
  const preview = async ({ tool, target, reason, expires, force }) => {
    const asked = { tool, reason, target: target === everywhere ? "" : target, expires: expires === "never" ? "" : expires, force: !!force };
    confirmation.replaceChildren();
    /** @type {Blocked} */
    const effect = await call("blocks", "POST", { ...asked, dry_run: true });
    fill(confirmation,
      banner("warn", `Blocking ${tool} on ${target} would have refused ${effect.at_least ? "at least " : ""}${effect.recent_calls} `,
        effect.recent_calls === 1 ? "call" : "calls", " in the last 24 hours", effect.recent_calls > 0 && `, on ${effect.targets.join(", ")}`, ".",
        effect.unknown && " No target is known to have such a tool."),
      button("Block it", () => call("blocks", "POST", asked).then(visit.reload), "primary"));
  };
  const asking = form("Count its calls", preview,
    field("Tool", { name: "tool", required: true, value: visit.query.get("tool") ?? "" }),
    choice("On", "target", [everywhere, ...names], visit.query.get("target")),
    field("Reason", { name: "reason", required: true, size: 40 }),
    choice("Expires", "expires", ["never", "1h", "4h", "24h", "7d"]),
    field("Even if it is unknown, or blocked by another", { name: "force", type: "checkbox" }));
  asking.oninput = () => confirmation.replaceChildren();
  /** @type {() => Promise<{blocks: ToolBlock[]}>} */
  const load = () => call("blocks");
  return [
    h("h1", {}, "Blocks"),
    await live(visit, 5000, load, (list) => card(null, blocksTable(list.blocks, visit))),
    forOperators(card("Block a tool", quiet("It is hidden from listings and its calls are refused, in wrappers and replicas too, with or without enforcement."), asking, confirmation)),
  ];
}
