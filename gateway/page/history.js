// The charts of utilisation, the queue's length and waits. Pointing at one, or the arrow keys, read a step's values.

import { byId, html, nothing, update } from "./dom.js";
import { clock, dayAndClock, duration, number, paletteColour, percent } from "./format.js";
import { peak, plot, timeRange } from "./plot.js";

const series = (label, key, kind, colour) => ({ label, kind, value: (step) => step[key], colour: paletteColour(colour) });

// Tops of an axis whose halves are round too.
const roundCounts = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((power) => [2, 4, 6, 10].map((times) => times * power));
const roundDurations = [2, 10, 30, 60, 120, 600, 1800, 3600, 7200, 21600, 43200, 86400, 172800, 691200];

const charts = [
  {
    title: "Utilisation",
    format: (fraction) => percent(fraction),
    tops: [1],
    series: [series("cpus", "cpus", "area", 0), series("memory", "memory", "line", 2), series("GPUs", "gpus", "line", 3)],
  },
  {
    title: "Jobs",
    format: (count) => number(Math.round(count)),
    tops: roundCounts,
    series: [series("running", "running", "area", 0), series("pending", "pending", "line", 1)],
  },
  {
    title: "Waits before starting",
    format: duration,
    tops: roundDurations,
    series: [series("longest", "longest_wait_s", "dots", 1), series("mean", "mean_wait_s", "dots", 0)],
  },
];

let shown;
let chosen; // the index of the step that is being read

function figure(chart) {
  const { steps } = shown;
  const [from, to] = timeRange(shown);
  const drawn = chart.series.filter((one) => one.label !== "GPUs" || peak(shown, [one]) > 0);
  const highest = peak(shown, drawn);
  const top = chart.tops.find((round) => round >= highest) ?? highest;
  const stamp = to - from < 80_000 ? clock : dayAndClock;

  function entry({ label, colour, value }) {
    const step = steps[chosen] ?? steps.findLast((one) => value(one) !== null);
    const reading = step && value(step) !== null ? chart.format(value(step)) : "–";
    return html("li", { style: { "--swatch": colour } }, label, html("strong", {}, reading));
  }

  const labels = (kind, texts) => html("div", { class: `aside ${kind}` }, texts.map((text) => html("span", {}, text)));
  const time = steps[chosen]?.time;
  return html(
    "figure",
    { tabindex: 0 },
    html("figcaption", {}, chart.title, time && html("span", { class: "aside" }, ` at ${stamp(time)}`)),
    html("ul", { class: "legend" }, drawn.map(entry)),
    labels("scale", [top, top / 2, 0].map(chart.format)),
    html(
      "div",
      { class: "canvas" },
      plot(shown, drawn, top),
      time && html("i", { class: "cursor", style: { left: percent((time - from) / (to - from), 2) } }),
    ),
    labels("axis", [from, (from + to) / 2, to].map(stamp)),
  );
}

export function showCharts(history) {
  shown = history;
  update(byId("charts"), history.steps.length ? charts.map(figure) : nothing("The first sample is taken within a minute."));
}

function choose(index) {
  if (index === chosen) return;
  chosen = index;
  showCharts(shown);
}

byId("charts").addEventListener("pointermove", ({ target, clientX }) => {
  const box = target.closest(".canvas")?.getBoundingClientRect();
  if (!box) return choose(undefined);
  const [from, to] = timeRange(shown);
  const time = from + ((to - from) * (clientX - box.left)) / box.width;
  return choose(Math.max(shown.steps.findLastIndex((step) => step.time <= time + shown.step_s / 2), 0));
});

byId("charts").addEventListener("keydown", ({ key }) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const last = shown.steps.length - 1;
  if (move) choose(Math.min(Math.max((chosen ?? last + 1) + move, 0), last));
});

for (const leaving of ["pointerleave", "focusout"]) byId("charts").addEventListener(leaving, () => choose(undefined));
