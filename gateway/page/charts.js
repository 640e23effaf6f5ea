// Charts that share a span of time. Pointing at one, or the arrow keys, read a step's values in all.

import { html, update } from "./dom.js";
import { clock, clockWithSeconds, dayAndClock, paletteColour, percent } from "./format.js";
import { peak, plot, timeRange } from "./plot.js";

export const series = (label, key, kind, colour) => ({ label, kind, value: (step) => step[key], colour: paletteColour(colour) });

// A chart is { title, format(value), top(highest), series }.
function figure(chart, shown, chosen) {
  const { steps } = shown;
  const [from, to] = timeRange(shown);
  const top = chart.top(peak(shown, chart.series));
  const stamp = to - from < 300 ? clockWithSeconds : to - from < 80_000 ? clock : dayAndClock;

  function entry({ label, kind, colour, value }) {
    const step = steps[chosen] ?? steps.findLast((one) => value(one) !== null);
    const reading = step && value(step) !== null ? chart.format(value(step)) : "–";
    return html("li", { class: kind, style: { "--swatch": colour } }, label, html("strong", {}, reading));
  }

  const labels = (kind, texts) => html("div", { class: `aside ${kind}` }, texts.map((text) => html("span", {}, text)));
  const time = steps[chosen]?.time;
  return html(
    "figure",
    { tabindex: 0 },
    html("figcaption", {}, chart.title, time && html("span", { class: "aside" }, ` at ${stamp(time)}`)),
    html("ul", { class: "legend" }, chart.series.map(entry)),
    labels("scale", [top, top / 2, 0].map(chart.format)),
    html(
      "div",
      { class: "canvas" },
      plot(shown, chart.series, top),
      time && html("i", { class: "cursor", style: { left: percent((time - from) / (to - from), 2) } }),
    ),
    labels("axis", [from, (from + to) / 2, to].map(stamp)),
  );
}

// Returns the function that shows a history's charts there, or `otherwise` if it has no steps.
export function chartsIn(container, otherwise) {
  let shown = { steps: [] };
  let charts = [];
  let chosen; // the index of the step that is being read

  const draw = () => update(container, shown.steps.length ? charts.map((chart) => figure(chart, shown, chosen)) : otherwise);

  function choose(index) {
    if (index === chosen) return;
    chosen = index;
    draw();
  }

  container.addEventListener("pointermove", ({ target, clientX }) => {
    const box = target.closest(".canvas")?.getBoundingClientRect();
    if (!box) return choose(undefined);
    const [from, to] = timeRange(shown);
    const time = from + ((to - from) * (clientX - box.left)) / box.width;
    return choose(Math.max(shown.steps.findLastIndex((step) => step.time <= time + shown.step_s / 2), 0));
  });

  container.addEventListener("keydown", ({ key }) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const last = shown.steps.length - 1;
    if (move) choose(Math.min(Math.max((chosen ?? last + 1) + move, 0), last));
  });

  for (const leaving of ["pointerleave", "focusout"]) container.addEventListener(leaving, () => choose(undefined));

  return (history, its) => {
    [shown, charts] = [history, its];
    draw();
  };
}
