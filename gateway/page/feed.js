// Keeps the page live by asking again and again. Nothing is pushed, so a slow browser only falls behind by itself.

import { byId } from "./dom.js";

const troubles = new Map();

function report(feed, trouble) {
  if (trouble) troubles.set(feed, trouble);
  else troubles.delete(feed);
  const [first] = troubles.values();
  const text = first ?? "Live";
  document.body.classList.toggle("stale", first !== undefined);
  if (byId("connection").textContent !== text) byId("connection").textContent = text;
}

export async function get(route, query, signal) {
  const timeout = AbortSignal.timeout(15_000);
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, {
    signal: AbortSignal.any([signal, timeout]),
  }).catch(() => {
    throw new Error("The master is not answering. Trying again");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Shows what `load(signal)` gives, every so many seconds, and less often if loading is slow. Returns a function that
// starts over at once.
export function follow(seconds, load, show) {
  let timer;
  let round;

  async function refresh() {
    clearTimeout(timer);
    round?.abort();
    if (document.hidden) return;
    round = new AbortController();
    const { signal } = round;
    const began = performance.now();
    try {
      const loaded = await load(signal);
      if (signal.aborted) return;
      show(loaded);
      report(refresh);
    } catch (error) {
      if (signal.aborted) return;
      report(refresh, error.message);
    }
    const pause = troubles.has(refresh) ? 2000 : Math.max(seconds * 1000, 5 * (performance.now() - began));
    timer = setTimeout(refresh, pause);
  }

  document.addEventListener("visibilitychange", refresh);
  refresh();
  return refresh;
}

// The master's clock, since the browser's may be wrong.
let skew = 0;
export const now = () => Date.now() / 1000 + skew;

export function setClock(time) {
  skew = time - Date.now() / 1000;
}
