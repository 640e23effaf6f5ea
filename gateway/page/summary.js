// The figures at the top, and the notices under them.

import { byId, html, update } from "./dom.js";
import { counted, dayAndClock, duration, number, percent, size, sum } from "./format.js";

const tile = (label, figure, note, meter) =>
  html(
    "li",
    { "data-key": label },
    html("span", { class: "label" }, label),
    html("strong", {}, figure),
    html("span", { class: "aside" }, note),
    meter,
  );

function meterTile(label, allocated, capacity, format, remark = "") {
  const fraction = capacity ? allocated / capacity : 0;
  const meter = html("span", { class: "bar thin" }, html("i", { style: { width: percent(fraction, 1) } }));
  return tile(label, percent(fraction), `${format(allocated)} of ${format(capacity)}${remark}`, meter);
}

function nodesTile(nodes) {
  const out = nodes.map((node) => node.state).filter((state) => !["idle", "mixed", "full"].includes(state));
  const notes = [...new Set(out)].map((state) => `${out.filter((other) => other === state).length} ${state}`);
  return tile("Nodes in service", `${nodes.length - out.length} of ${nodes.length}`, notes.join(", ") || (nodes.length > 0 && "none is out"));
}

export function showTiles({ time, capacity, allocated, resources: others, nodes, workloads, idle_gpus }) {
  const total = (state) => sum(workloads, (workload) => workload[state]);
  const busyUsers = new Set(workloads.filter((workload) => workload.running).map((workload) => workload.user));
  const since = Math.min(...workloads.map((workload) => workload.ready_since ?? Infinity));
  const waitNotes = [since < Infinity && `longest ${duration(time - since)}`, total("held") && `${number(total("held"))} held`];
  const runNotes = [busyUsers.size > 0 && `for ${counted(busyUsers.size, "user")}`, total("suspended") && `${number(total("suspended"))} suspended`];
  const idle = sum(idle_gpus, ({ gpus }) => gpus);
  update(
    byId("tiles"),
    meterTile("CPUs", allocated.cpus, capacity.cpus, number),
    meterTile("Memory", allocated.memory_mb, capacity.memory_mb, size),
    capacity.gpus > 0 && meterTile("GPUs", allocated.gpus, capacity.gpus, number, idle ? `, ${number(idle)} idle` : ""),
    tile("Running", number(total("running")), runNotes.filter(Boolean).join(", ")),
    tile("Pending", number(total("pending")), waitNotes.filter(Boolean).join(", ")),
    nodesTile(nodes),
    others.map((other) => meterTile(other.name, other.allocated, other.capacity, number)),
  );
}

const notice = (kind, title, text) => html("li", { class: kind }, html("strong", {}, title), " ", text);

function maintenanceNotice({ start_time, end_time, host_list, reason }, now) {
  const title = start_time <= now ? "Maintenance now" : `Maintenance in ${duration(start_time - now)}`;
  const when = `from ${dayAndClock(start_time)} to ${dayAndClock(end_time)}`;
  return notice("maintenance", title, `${host_list || "All nodes"}, ${when}${reason && `: ${reason}`}`);
}

function rolloutNotice({ host_list, phase, testers, portion }) {
  const stage = {
    "closed-beta": `closed beta, for ${testers.join(", ") || "no testers yet"}`,
    "open-beta": "open beta, for jobs that ask with --on beta",
    gradual: `gradual, for ${percent(portion)} of jobs and those that ask`,
    production: "in production",
  };
  return notice("rollout", "Rollout", `${host_list}: ${stage[phase]}`);
}

function standbyNotices({ master, host, state, since_time, takeover_time, etcd_answers }, now) {
  const day = 24 * 3600;
  const title = state === "away" ? "Standby away" : "Standby behind";
  return [
    takeover_time !== null && now - takeover_time < day && notice("rollout", "Takeover", `${master} became the master on ${dayAndClock(takeover_time)}`),
    state !== "in_sync" && notice("maintenance", title, `${host}, since ${dayAndClock(since_time)}: only ${master} has the queue`),
    etcd_answers === false && notice("maintenance", "etcd does not answer", `${host} cannot take over by itself`),
  ].filter(Boolean);
}

export function showNotices({ time, maintenance, rollouts, standby }) {
  const mostWindows = 4;
  const later = maintenance.length - mostWindows;
  update(
    byId("notices"),
    standby && standbyNotices(standby, time),
    maintenance.slice(0, mostWindows).map((planned) => maintenanceNotice(planned, time)),
    later > 0 && notice("maintenance", "Later", `${counted(later, "more window")}: see allot maintenance list`),
    rollouts.map(rolloutNotice),
  );
}
