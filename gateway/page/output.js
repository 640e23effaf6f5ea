// Follows the output of one task. It holds a connection only while it is in sight, since a browser has few.

import { byId, update } from "./dom.js";
import { pause } from "./feed.js";
import { say, send } from "./session.js";
import { Transcript } from "./transcript.js";

const tailBytes = 128 * 1024;
// Of a job that writes faster than this, the page fetches the end again and again, and not all of it.
const flood = { bytes: 2 * 1024 * 1024, withinMs: 5000 };

const view = byId("output");
const streams = byId("streams");
let subject; // { task, progress }
let reading; // { task, stream, transcript, offset, began, ended }
let round;
let drawing;
let top = 0; // of the view, as it was last seen
let isScrolledBack = false;

const isAtEnd = () => view.scrollHeight - view.scrollTop - view.clientHeight < 8;
const isSelected = () => !getSelection().isCollapsed && view.contains(getSelection().anchorNode);

// It stands still for whoever has scrolled back or selected something.
function draw() {
  drawing = undefined;
  if (!reading) return;
  const { task, transcript, began, ended } = reading;
  const text = transcript.text;
  const stands = view.textContent !== text && (isScrolledBack || isSelected());
  if (!stands && view.textContent !== text) {
    view.textContent = text;
    view.scrollTop = view.scrollHeight;
    top = view.scrollTop;
  }
  const notes = [
    stands ? "Paused while you read" : ended ? (text ? "Ended" : "Nothing was written") : text ? "Following" : "Nothing yet",
    (began > 0 || transcript.isCut) && `This is the end; allot logs ${task} prints it all`,
  ];
  update(byId("output-note"), notes.filter(Boolean).join(" · "));
}

function drawSoon() {
  drawing ??= setTimeout(draw, 200);
}

// Until the job ends, or the output floods.
async function readOn(now, signal) {
  const from = now.offset === undefined ? { tail: tailBytes } : { offset: now.offset };
  const query = new URLSearchParams({ stream: now.stream, follow: true, ...from });
  const response = await send("GET", `jobs/${now.task}/logs?${query}`, { signal });
  if (now.offset === undefined) {
    now.began = now.offset = Number(response.headers.get("Allot-Offset"));
    now.transcript = new Transcript();
  }
  say(byId("output-message"));
  const reader = response.body.getReader();
  let mark = { offset: now.offset, time: performance.now() };
  for (let { done, value } = await reader.read(); !done; { done, value } = await reader.read()) {
    now.offset += value.length;
    now.transcript.add(value);
    drawSoon();
    if (performance.now() - mark.time > flood.withinMs) mark = { offset: now.offset, time: performance.now() };
    if (now.offset - mark.offset > flood.bytes) {
      now.offset = undefined;
      return reader.cancel();
    }
  }
  now.ended = true;
  return drawSoon();
}

async function follow() {
  round?.abort();
  if (!reading || document.hidden) return;
  round = new AbortController();
  const [now, { signal }] = [reading, round];
  while (!now.ended && !signal.aborted) {
    try {
      await readOn(now, signal);
    } catch (error) {
      if (signal.aborted) return;
      say(byId("output-message"), error.status ? error : new Error("The connection broke. Trying again"));
      if (error.status === 401 || error.status === 403) return;
    }
    await pause(2);
  }
}

function startOver() {
  reading = subject && { task: subject.task, stream: new FormData(streams).get("stream"), transcript: new Transcript() };
  byId("output-section").hidden = !subject;
  view.textContent = "";
  isScrolledBack = false;
  say(byId("output-message"));
  draw();
  follow();
}

// Without a task it stops. An output that has ended is asked for more once `progress` is another, as after a requeue.
export function showOutput(task, progress) {
  if (task !== subject?.task) {
    subject = task && { task, progress };
    startOver();
  } else if (reading?.ended && progress !== subject.progress) {
    subject.progress = progress;
    reading.ended = false;
    follow();
  }
}

streams.addEventListener("change", startOver);
// A narrower window also takes the view from its end, but never upwards.
view.addEventListener("scroll", () => {
  isScrolledBack = !isAtEnd() && (isScrolledBack || view.scrollTop < top);
  top = view.scrollTop;
  drawSoon();
});
document.addEventListener("selectionchange", drawSoon);
document.addEventListener("visibilitychange", follow);
