// What a task has used over time, against what it holds.

import { chartsIn, series } from "./charts.js";
import { byId } from "./dom.js";
import { number, size } from "./format.js";

const show = chartsIn(byId("usage"));

// What it holds, doubled until the line fits. A reading may be a little over by chance.
function topFor(held, least) {
  return (highest) => {
    let top = held || least;
    while (top * 1.05 < highest) top *= 2;
    return top;
  };
}

function chart(title, key, colour, format, held, least) {
  const asked = held > 0 && { label: "asked", kind: "dashed", colour: "var(--text)", value: () => held };
  return { title, format, top: topFor(held, least), series: [series("used", key, "area", colour), asked].filter(Boolean) };
}

export function showUsage(usage) {
  const points = usage?.points ?? [];
  byId("usage-section").hidden = points.length === 0;
  if (!points.length) return;
  const last = points.at(-1);
  const steps = points.map((point) => ({ ...point, time: point.start_time }));
  show({ from: steps[0].time, to: last.end_time, step_s: last.end_time - last.start_time, steps }, [
    chart("CPUs", "cpus", 0, number, usage.cpus, 1),
    chart("Memory", "memory_mb", 2, size, usage.memory_mb, 16),
    ...(usage.gpus > 0 ? [chart("GPUs", "gpus", 3, number, usage.gpus, 1), chart("GPU memory", "gpu_memory_mb", 4, size, 0, 1024)] : []),
  ]);
}
