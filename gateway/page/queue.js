// The queue and the jobs that have just left it, with their filters. The master filters and pages, so the browser
// holds one page however long the queue is.

import { byId, html, nothing, update } from "./dom.js";
import { follow, get } from "./feed.js";
import { openJob, openOnClick } from "./job.js";
import { activeTable, endedTable } from "./jobs.js";

const pageSize = 15;
const endedSize = 10;
const form = byId("filters");
const filters = () => Object.fromEntries(new FormData(form));
const isFiltered = (...names) => names.some((name) => !["", "active"].includes(filters()[name] ?? ""));

let pageStarts = ["0"];
let nextStart = null;

// A long search comes in several answers.
export async function findJobs(filter, start, most, signal) {
  const jobs = [];
  for (let from = start; from && jobs.length < most; ) {
    const found = await get("jobs", { ...filter, from, limit: most - jobs.length }, signal);
    jobs.push(...found.jobs);
    from = found.more_from;
  }
  return jobs;
}

// One job more than a page, to know whether another follows.
const loadPage = (signal) => findJobs(filters(), pageStarts.at(-1), pageSize + 1, signal);

function showPage(jobs) {
  nextStart = jobs[pageSize]?.id ?? null;
  const paged = pageStarts.length > 1;
  const filtered = isFiltered("state", "user", "queue", "node", "search");
  const excuse = paged ? "No more jobs." : filtered ? "No job matches." : "The queue is empty.";
  update(byId("queue"), jobs.length ? activeTable(jobs.slice(0, pageSize)) : nothing(excuse));
  update(byId("page-number"), `Page ${pageStarts.length}`);
  byId("queue").ariaBusy = false;
  byId("pager").hidden = !paged && !nextStart;
  byId("previous-page").ariaDisabled = !paged;
  byId("next-page").ariaDisabled = !nextStart;
}

function showEnded({ jobs }) {
  const excuse = isFiltered("user", "queue", "node", "search") ? "None of the last jobs matches." : "No job has ended yet.";
  update(byId("ended"), jobs.length ? endedTable(jobs) : nothing(excuse));
}

const reloadPage = follow(1, loadPage, showPage);
const reloadEnded = follow(1, (signal) => get("jobs", { ...filters(), state: "ended", limit: endedSize }, signal), showEnded);

function turnTo(starts) {
  pageStarts = starts;
  nextStart = null;
  byId("queue").ariaBusy = true;
  reloadPage();
}

function applyFilters() {
  turnTo(["0"]);
  reloadEnded();
}

// What is chosen stays on offer, even when it has no jobs left.
function offer(select, any, values) {
  const offered = [...new Set([...values, select.value])].filter(Boolean);
  const option = (value, text) => html("option", { value, "data-key": value }, text);
  const chosen = select.value;
  update(select, option("", any), offered.map((value) => option(value, value)));
  if (select.value !== chosen) select.value = chosen;
}

export function offerFilters({ workloads, shares, queues, nodes }) {
  const users = [...workloads.map(({ user }) => user), ...shares.filter(({ kind }) => kind === "user").map(({ name }) => name)];
  offer(form.elements.user, "Any user", users.sort());
  offer(form.elements.queue, "Any queue", queues);
  offer(form.elements.node, "Any node", nodes.map(({ name }) => name));
}

export function toggleNodeFilter(name) {
  const select = form.elements.node;
  select.value = select.value === name ? "" : name;
  applyFilters();
  byId("queue-section").scrollIntoView({ block: "nearest" });
}

export function showOnlyUser(user) {
  form.reset();
  form.elements.user.value = user;
  applyFilters();
  byId("queue-section").scrollIntoView();
  form.elements.user.focus();
}

form.addEventListener("input", applyFilters);
// An id opens its job, however long ago that ended.
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const [, id] = filters().search.match(/^\s*0*([1-9]\d{0,14})\s*$/) ?? [];
  if (id) openJob(id);
});

byId("previous-page").addEventListener("click", () => pageStarts.length > 1 && turnTo(pageStarts.slice(0, -1)));
byId("next-page").addEventListener("click", () => nextStart && turnTo([...pageStarts, nextStart]));

openOnClick(byId("queue"));
openOnClick(byId("ended"));

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== form.elements.search && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    form.elements.search.focus();
  }
});
