import { box, duration, h } from "./dom.js";

const svg = "http://www.w3.org/2000/svg";

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes) {
  const element = document.createElementNS(svg, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @param {string} time */
const clock = (time) => new Date(time).toLocaleString("sv").slice(5, 16);

/**
 * @param {string} className @param {string} headline @param {string} caption @param {Point[]} points
 * @param {(point: Point) => number} valueOf @param {(value: number) => string} format
 */
function plot(className, headline, caption, points, valueOf, format) {
  const peak = Math.max(...points.map(valueOf), 0);
  const bars = shape("svg", {
    class: "plot " + className, viewBox: `0 0 ${points.length} 100`, preserveAspectRatio: "none",
    role: "img", "aria-label": `${headline} ${caption}; the tallest bar is ${format(peak)}`,
  });
  points.forEach((point, x) => {
    if (!valueOf(point)) return;
    const height = Math.max(2, (100 * valueOf(point)) / peak);
    const bar = shape("rect", { x: x + 0.1, width: 0.8, y: 100 - height, height });
    bar.appendChild(shape("title", {})).textContent = `${clock(point.time)}: ${format(valueOf(point))}`;
    bars.append(bar);
  });
  return h("figure", {}, h("figcaption", {}, h("b", {}, headline), " ", caption), bars,
    box("axis", h("span", {}, points.length > 0 && clock(points[0].time)), h("span", {}, "now")));
}

/** @param {Point[]} points */
export function plots(points) {
  /** @param {number} count */
  const whole = (count) => count.toLocaleString();
  /** @param {"calls" | "errors"} name */
  const total = (name) => whole(points.reduce((sum, point) => sum + point[name], 0));
  const worst = Math.max(...points.map((point) => point.p95_ms), 0);
  return box("columns",
    plot("calls", total("calls"), "requests", points, (point) => point.calls, whole),
    plot("errors", total("errors"), "errors", points, (point) => point.errors, whole),
    plot("latency", worst ? duration(worst) : "No", worst ? "p95 latency at its worst" : "latency yet", points, (point) => point.p95_ms, duration));
}
