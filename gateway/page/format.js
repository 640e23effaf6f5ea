// Numbers, times and people, as the page shows them.

const numbers = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });

export const number = (value) => numbers.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (fraction, digits = 0) => `${(100 * fraction).toFixed(digits)}%`;
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

export function size(megabytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(megabytes, 1)) / 10), 3);
  return megabytes ? `${Number((megabytes / 1024 ** power).toFixed(1))}${"MGTP"[power]}` : "0";
}

// The two largest units: "3h 12m".
export function duration(seconds) {
  const whole = Math.max(Math.round(seconds), 0);
  const parts = [
    [Math.floor(whole / 86400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "m"],
    [whole % 60, "s"],
  ];
  const first = parts.findIndex(([amount]) => amount > 0);
  const shown = parts.slice(first, first + 2).filter(([amount]) => amount > 0);
  return shown.map((part) => part.join("")).join(" ") || "0s";
}

function timeFormat(options) {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (seconds) => format.format(seconds * 1000);
}

export const clock = timeFormat({ hour: "2-digit", minute: "2-digit" });
export const clockWithSeconds = timeFormat({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const day = timeFormat({ month: "short", day: "numeric" });
const nameOfDay = timeFormat({ weekday: "short" });
export const weekday = (seconds) => `${nameOfDay(seconds)} ${new Date(seconds * 1000).getDate()}`;
export const dayAndClock = (seconds) => `${day(seconds)} ${clock(seconds)}`;

export const resources = ({ cpus, memory_mb, gpus }) =>
  [counted(cpus, "cpu"), memory_mb && size(memory_mb), gpus && counted(gpus, "GPU")].filter(Boolean).join(", ");

const paletteSize = 10;
const colours = new Map();

export const paletteColour = (index) => `var(--colour-${index % paletteSize})`;

// Given out as users are first seen, since a hash would make two of a handful alike.
export function colourOf(user) {
  if (!colours.has(user)) colours.set(user, paletteColour(colours.size));
  return colours.get(user);
}
