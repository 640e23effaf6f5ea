// What a job's owner, or an admin, can do to it.

import { byId, html, update } from "./dom.js";
import { refreshAll } from "./feed.js";
import { ask } from "./form.js";
import { counted } from "./format.js";
import { taskCount } from "./jobs.js";
import { call, mayManage, say } from "./session.js";

const activeTasks = ({ tasks }) => tasks.pending + tasks.held + tasks.running + tasks.suspended;
const startedTasks = ({ tasks }) => tasks.running + tasks.suspended;

// One with a `question` asks first.
const actions = {
  Hold: { done: "Held", fits: ({ tasks }) => tasks.pending, route: "/hold" },
  Release: { done: "Released", fits: ({ tasks }) => tasks.held, route: "/release" },
  Extend: {
    done: "Extended",
    fits: (job) => startedTasks(job) && job.time_limit_s,
    route: "/extend",
    question: {
      text: "Within its queue's limit, and only where that delays no job that waits.",
      fields: [{ name: "by", label: "By", value: "1h", hint: "Such as 30m, 2h or 1d", required: "" }],
    },
  },
  Requeue: {
    done: "Requeued",
    fits: (job) => job.start_time,
    route: "/requeue",
    question: { text: "What runs is stopped, and all that has started runs again from the beginning." },
  },
  "Requeue failed": {
    done: "Requeued",
    fits: (job) => taskCount(job) > 1 && job.tasks.failed,
    route: "/requeue",
    body: { failed: true },
    question: { text: "The tasks that ran and did not succeed run again.", title: "Requeue the failed tasks of", verb: "Requeue them" },
  },
  Cancel: {
    done: "Cancelled",
    fits: activeTasks,
    method: "DELETE",
    route: "",
    question: { text: "What runs is stopped, and what waits will not start." },
  },
};

const bar = byId("job-actions");
const line = byId("job-message");
let shown;

export function showActions(job) {
  if (job?.id !== shown?.id) say(line);
  shown = job;
  const hadFocus = bar.contains(document.activeElement);
  const offered = job && mayManage(job.user) ? Object.keys(actions).filter((name) => actions[name].fits(job)) : [];
  update(bar, offered.map((name) => html("button", { type: "button", "data-key": name }, name)));
  if (hadFocus && !bar.contains(document.activeElement)) (bar.firstChild ?? byId("job-close")).focus();
}

bar.addEventListener("click", ({ target }) => {
  const name = target.dataset.key;
  if (!name) return;
  const { done, method = "POST", route, body, question } = actions[name];
  const job = shown;

  async function act(values) {
    const { waiting, running, delay } = await call(method, `jobs/${job.id}${route}`, { body: question?.fields ? values : body });
    const what = taskCount(job) > 1 || waiting + running === 0 ? `${counted(waiting + running, "task")} of job` : "job";
    if (shown?.id === job.id) say(line, `${done} ${what} ${job.id}${delay ? `, but ${delay}` : "."}`);
    refreshAll();
  }

  if (!question) return act().catch((error) => say(line, error));
  const whose = `job ${job.id} of ${job.user}`;
  return ask({ verb: `${name} job`, ...question, title: `${question.title ?? name} ${whose}?`, act });
});
