// The charts of utilisation, the queue's length and waits.

import { chartsIn, series } from "./charts.js";
import { byId, nothing } from "./dom.js";
import { duration, number, percent } from "./format.js";
import { peak } from "./plot.js";

// Tops of an axis whose halves are round too.
const roundCounts = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((power) => [2, 4, 6, 10].map((times) => times * power));
const roundDurations = [2, 10, 30, 60, 120, 600, 1800, 3600, 7200, 21600, 43200, 86400, 172800, 691200];
const firstOf = (tops) => (highest) => tops.find((round) => round >= highest) ?? highest;

const show = chartsIn(byId("charts"), nothing("The first sample is taken within a minute."));

export function showCharts(history) {
  const gpus = [series("GPUs", "gpus", "line", 3)];
  show(history, [
    {
      title: "Utilisation",
      format: (fraction) => percent(fraction),
      top: firstOf([1]),
      series: [series("cpus", "cpus", "area", 0), series("memory", "memory", "line", 2), ...(peak(history, gpus) > 0 ? gpus : [])],
    },
    {
      title: "Jobs",
      format: (count) => number(Math.round(count)),
      top: firstOf(roundCounts),
      series: [series("running", "running", "area", 0), series("pending", "pending", "line", 1)],
    },
    {
      title: "Waits before starting",
      format: duration,
      top: firstOf(roundDurations),
      series: [series("longest", "longest_wait_s", "dots", 1), series("mean", "mean_wait_s", "dots", 0)],
    },
  ]);
}
