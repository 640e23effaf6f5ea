// Makes and removes bookings. The master decides who may.

import { byId } from "./dom.js";
import { refreshAll } from "./feed.js";
import { ask } from "./form.js";
import { call, me, say } from "./session.js";

async function book({ users, every, gpus, cpus, ...rest }) {
  const body = {
    ...rest,
    users: users?.split(/[\s,]+/).filter(Boolean),
    every: every === "Every week" ? "week" : undefined,
    gpus: gpus && Number(gpus),
    cpus: cpus && Number(cpus),
  };
  const { warnings } = await call("POST", "bookings", { body });
  say(byId("mine-message"), `Booked ${rest.name}${warnings.length ? `, but ${warnings.join("; ")}` : ""}.`);
  refreshAll();
}

byId("new-booking").addEventListener("click", () =>
  ask({
    title: "Book nodes",
    text: "Of other people's jobs, only spare ones may then run there.",
    fields: [
      { name: "name", label: "Name", required: "" },
      { name: "start", label: "Start", value: "+1h", hint: "Such as now, +2h or tuesday 09:00, in the cluster's time zone", required: "" },
      { name: "for", label: "For", value: "2h", required: "" },
      { name: "nodes", label: "Nodes", hint: "Such as gpu[1-2]; or any nodes, with an amount:" },
      { name: "gpus", label: "GPUs", type: "number", min: 1 },
      { name: "cpus", label: "CPUs", type: "number", min: 1 },
      me.admin && { name: "users", label: "Users", value: me.user, hint: "A group is @NAME" },
      { name: "every", label: "Repeat", choices: ["Never", "Every week"] },
    ],
    verb: "Book",
    act: book,
  }),
);

byId("timeline").addEventListener("click", ({ target }) => {
  const name = target.dataset.booking;
  if (!name) return;
  ask({
    title: `Remove the booking ${name}?`,
    text: "Any job may then use its nodes.",
    verb: "Remove",
    async act() {
      await call("DELETE", `bookings/${encodeURIComponent(name)}`);
      say(byId("mine-message"), `Removed the booking ${name}.`);
      refreshAll();
    },
  });
});
