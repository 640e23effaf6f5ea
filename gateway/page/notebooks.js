// Starts and opens notebooks. They run their owner's scripts, so they are served on another port, and open in a tab that
// has no handle on this one.

import { badge, byId, html, update } from "./dom.js";
import { follow, pause, refreshAll } from "./feed.js";
import { ask } from "./form.js";
import { resources } from "./format.js";
import { call, me, onSession, say } from "./session.js";

const line = byId("mine-message");
let awaited;

const entry = (job) =>
  html(
    "li",
    { "data-key": job.id },
    html("button", { type: "button", "data-notebook": job.id }, `Open notebook ${job.id}`),
    badge(job.state),
    html("span", { class: "aside" }, resources(job)),
  );

onSession(
  follow(
    3,
    async (signal) => (me ? call("GET", "notebooks", { signal }) : []),
    (jobs) => update(byId("notebooks"), jobs.map(entry)),
  ),
);

onSession(() => {
  awaited = undefined;
  say(line);
});

async function openWhenReady(id) {
  const mine = (awaited = Symbol());
  while (awaited === mine) {
    try {
      const { port, path } = await call("POST", `jobs/${id}/notebook`);
      const href = `${location.protocol}//${location.hostname}:${port}${path}`;
      const link = html("a", { href, target: "_blank", rel: "noopener noreferrer" }, "Open it");
      say(line, html("span", {}, `Notebook ${id} is ready. `, link));
      // Some seconds after a click, a browser no longer lets a page open a tab.
      if (navigator.userActivation.isActive) link.click();
      return;
    } catch (error) {
      if (awaited !== mine) return;
      say(line, error.isPassing ? `Waiting: ${error.message}` : error);
      if (!error.isPassing) return;
    }
    await pause(1);
  }
}

byId("notebooks").addEventListener("click", ({ target }) => target.dataset.notebook && openWhenReady(target.dataset.notebook));

byId("new-notebook").addEventListener("click", () => {
  const attempt = crypto.randomUUID();
  const storageKey = `notebook of ${me.user}`;
  const last = JSON.parse(localStorage.getItem(storageKey)) ?? { cpus: "1", time: "4h", directory: me.home };
  ask({
    title: "New notebook",
    text: "Your JupyterLab, in a job. It ends at its time limit, or when you cancel it.",
    fields: [
      { name: "cpus", label: "CPUs", inputmode: "numeric" },
      { name: "memory", label: "Memory", hint: "Such as 8G; empty for the default" },
      { name: "gpus", label: "GPUs", hint: "Such as 1, a100:2, or 0.5 to share a card" },
      { name: "time", label: "Time limit" },
      { name: "directory", label: "Folder" },
      { name: "environment", label: "Environment", hint: "The folder of a venv or conda environment that has JupyterLab, if not your login's" },
    ].map((field) => ({ ...field, value: last[field.name] })),
    verb: "Start",
    async act(values) {
      const { environment, ...options } = values;
      const body = { ...options, ...(environment && { env: { PATH: `${environment}/bin:/usr/local/bin:/usr/bin:/bin` } }) };
      // So that pressing Start again, after an answer was lost, starts no second one.
      const { id } = await call("POST", "notebooks", { body, headers: { "Idempotency-Key": attempt } });
      localStorage.setItem(storageKey, JSON.stringify(values));
      refreshAll();
      openWhenReady(id);
    },
  });
});
