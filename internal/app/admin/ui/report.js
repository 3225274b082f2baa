import { route, send } from "./api.js";
import { badge, box, button, facts, h } from "./dom.js";

/** @param {Result} result */
export function trustFacts({ trust, verdict, standing = verdict, outages }) {
  return facts({
    Verdict: [badge(standing, standing.replace("-", " ")), outages?.map((outage) => h("div", {}, outage))],
    Level: trust && standing !== "not-tested" && [badge(trust.level), " ", trust.label],
    Scores: trust?.dimensions.map(({ title, score }) => `${title} ${score ?? "not tested"}`).join(" · "),
    "Held back by": !!trust?.caps.length && trust.caps.map((cap) => h("div", {}, `At most ${cap.level}: ${cap.reason} ${cap.raise}`)),
  });
}

/** @param {string[]} place @param {string} stem */
export function reportButtons(place, stem) {
  /** @param {string} format */
  const fetchReport = async (format) => {
    const address = URL.createObjectURL(await (await send("GET", route(place, { format }))).blob());
    setTimeout(() => URL.revokeObjectURL(address), 10 * 60_000);
    return address;
  };
  const extensions = { html: "html", json: "json", markdown: "md", sarif: "sarif", junit: "xml" };
  return box("row",
    button("Open the report", async () => window.open(await fetchReport("html"))),
    h("span", { className: "quiet" }, "or download it as"),
    Object.entries(extensions).map(([format, extension]) =>
      button(format, async () => h("a", { href: await fetchReport(format), download: `${stem}.${extension}` }).click())));
}
