// Lines over time. They are drawn in a box of 1000 by 100, which CSS stretches.

import { svg } from "./dom.js";

// From the first step on, so that a young cluster's lines are not squeezed into a corner.
export function timeRange({ from, to, step_s, steps }) {
  return [Math.max(from, Math.min(steps[0]?.time ?? to, to - 8 * step_s)), to];
}

// A series is { colour, value(step), kind }, where the kind is "area", "line", "dashed" or "dots".
export function plot(history, allSeries, top) {
  const [from, to] = timeRange(history);
  const x = (time) => ((1000 * (time - from)) / (to - from)).toFixed(1);
  const y = (value) => (100 - (100 * Math.min(value, top)) / top).toFixed(1);

  function draw({ colour, value, kind }) {
    const steps = history.steps.filter((step) => Number.isFinite(value(step)));
    const style = { color: colour };
    if (!steps.length) return [];
    const points = steps.map((step) => `${x(step.time)},${y(value(step))}`);
    if (kind === "dots") return svg("path", { class: kind, style, d: points.map((point) => `M${point}h0`).join("") });
    const last = steps.at(-1);
    const end = x(Math.min(last.time + history.step_s, to));
    const line = `M${points.join("L")}H${end}`;
    return [
      kind === "area" && svg("path", { class: "fill", style, d: `${line}V100H${x(steps[0].time)}Z` }),
      svg("path", { class: kind, style, d: line }),
    ];
  }

  const frame = { class: "plot", viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": true };
  return svg("svg", frame, allSeries.map(draw));
}

export const peak = (history, allSeries) =>
  Math.max(0, ...allSeries.flatMap(({ value }) => history.steps.map((step) => value(step) ?? 0)));
