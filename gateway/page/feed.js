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

export class Refusal extends Error {
  // Status 0 is no answer. If it `isPassing`, the same request may work later.
  constructor(cause, remedy, status, isPassing) {
    super(cause);
    Object.assign(this, { remedy, status, isPassing });
  }
}

// Gives a response that is a success, or throws a Refusal.
export async function request(address, options) {
  const response = await fetch(address, { signal: AbortSignal.timeout(30_000), ...options }).catch(() => {
    throw new Refusal("The master is not answering", "", 0, true);
  });
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const { cause, remedy } = isJson ? await response.json() : { cause: await response.text() };
  throw new Refusal(cause, remedy, response.status, response.headers.has("Retry-After"));
}

export async function get(route, query, signal) {
  const options = { signal: AbortSignal.any([signal, AbortSignal.timeout(15_000)]) };
  return (await request(`api/${route}?${new URLSearchParams(query)}`, options)).json();
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

const feeds = [];

// After an action, so that its effect shows at once.
export const refreshAll = () => feeds.forEach((refresh) => refresh());
document.addEventListener("visibilitychange", refreshAll);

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
      report(refresh, error.status === 0 ? `${error.message}. Trying again` : error.message);
    }
    const delay = troubles.has(refresh) ? 2000 : Math.max(seconds * 1000, 5 * (performance.now() - began));
    timer = setTimeout(refresh, delay);
  }

  feeds.push(refresh);
  refresh();
  return refresh;
}

// The master's clock, since the browser's may be wrong.
let skew = 0;
export const now = () => Date.now() / 1000 + skew;

export function setClock(time) {
  skew = time - Date.now() / 1000;
}
