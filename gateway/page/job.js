// One job in a dialog: what `allot why` says of it, what it uses and, for its owner, its output.

import { showActions } from "./actions.js";
import { badge, byId, html, update } from "./dom.js";
import { follow, get } from "./feed.js";
import { dayAndClock, duration, resources } from "./format.js";
import { taskCount, taskTally } from "./jobs.js";
import { showOutput } from "./output.js";
import { me, onSession, say } from "./session.js";
import { showUsage } from "./usage.js";

const dialog = byId("job");
const taskForm = byId("task-form");
let shownId;
let shownIndex; // of an array

// An array's use and output are those of one task: at first, of one that runs.
async function loadTask(job, signal) {
  if (taskCount(job) > 1 && shownIndex === undefined) {
    const [first] = await get("v1/jobs", { job: job.id, limit: 1, ...(job.tasks.running && { state: "running" }) }, signal);
    if (!first) return {};
    taskForm.elements.index.value = shownIndex = first.array_index;
  }
  const id = shownIndex === undefined ? job.id : `${job.id}_${shownIndex}`;
  return { id, usage: await get(`v1/jobs/${id}/usage`, {}, signal) };
}

// That there is no such job or task is for the dialog to say. Any other trouble is the whole page's.
function unknown(error) {
  if (error.status !== 404) throw error;
  return { error };
}

async function loadJob(signal) {
  const why = await get("why", { job: shownId }, signal);
  const { jobs } = await get("jobs", { job: shownId }, signal);
  const job = jobs.find(({ id }) => id === shownId);
  return { why, job, task: job ? await loadTask(job, signal).catch(unknown) : {} };
}

const load = async (signal) => (dialog.open ? loadJob(signal).catch(unknown) : null);

function facts(job, why) {
  const isArray = taskCount(job) > 1;
  const entries = [
    ["User", job.user],
    ["Queue", job.queue],
    ["Tier", job.tier],
    ["Tasks", isArray && taskTally(job)],
    [isArray ? "Each task" : "Size", resources(job)],
    ["Time limit", job.time_limit_s && duration(job.time_limit_s)],
    ["Nodes", job.host_list],
    ["Submitted", dayAndClock(job.submit_time)],
    ["Likely to start", why.likely_start_time && dayAndClock(why.likely_start_time)],
    ["Expected to start", why.expected_start_time && dayAndClock(why.expected_start_time)],
    ["Started", job.start_time && dayAndClock(job.start_time)],
    ["Ended", job.end_time && dayAndClock(job.end_time)],
  ];
  return entries.map(([term, value]) => (value ? [html("dt", {}, term), html("dd", {}, value)] : []));
}

function showTask(job, { id, usage, error }) {
  showActions(job);
  taskForm.hidden = !job || shownIndex === undefined;
  say(byId("task-message"), error);
  showUsage(usage);
  showOutput(me && me.user === job?.user ? id : undefined, job && `${job.attempt} ${job.end_time} ${taskTally(job)}`);
}

function show(loaded) {
  if (!loaded) return;
  const { why, job, task, error } = loaded;
  showTask(job, task ?? { error });
  if (error) return;
  update(byId("job-title"), `Job ${shownId}`, job && ` · ${job.name}`);
  update(
    byId("job-details"),
    html("p", {}, badge(job?.suspended ? "suspended" : why.state), " ", html("strong", {}, why.summary)),
    html("ul", {}, why.details.map((detail) => html("li", {}, detail))),
    why.suggestion && html("p", { class: "suggestion" }, why.suggestion),
  );
  update(byId("job-facts"), job && facts(job, why));
}

const reload = follow(2, load, show);
onSession(reload);

export function openJob(id) {
  [shownId, shownIndex] = [id, undefined];
  update(byId("job-title"), `Job ${id}`);
  update(byId("job-details"));
  update(byId("job-facts"));
  dialog.showModal();
  reload();
}

export function openOnClick(list) {
  list.addEventListener("click", ({ target }) => {
    const row = target.closest("tbody tr");
    if (row && (target.dataset.job || getSelection().isCollapsed)) openJob(row.dataset.key);
  });
}

taskForm.addEventListener("submit", (event) => {
  event.preventDefault();
  shownIndex = taskForm.elements.index.valueAsNumber;
  reload();
});

dialog.addEventListener("close", () => {
  showTask(undefined, {});
  reload();
});

// The dialog has no padding, so a click on it alone is a click beside it.
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
