// For admins: takes a node out of service, and puts it back.

import { byId } from "./dom.js";
import { refreshAll } from "./feed.js";
import { ask } from "./form.js";
import { call } from "./session.js";

function askAbout(route, isLikely, { fields = [], ...question }) {
  const nodes = [...byId("nodes").querySelectorAll(".node")].map(({ dataset }) => dataset);
  const value = byId("filters").elements.node.value || nodes.find(isLikely)?.key;
  ask({
    ...question,
    fields: [{ name: "node", label: "Node", choices: nodes.map(({ key }) => key), value }, ...fields],
    async act({ node, ...body }) {
      await call("POST", `nodes/${encodeURIComponent(node)}/${route}`, { body: fields.length ? body : undefined });
      refreshAll();
    },
  });
}

const isDrained = ({ state }) => state.startsWith("drain");

byId("drain").addEventListener("click", () =>
  askAbout("drain", (node) => !isDrained(node), {
    title: "Drain a node",
    text: "Its jobs go on, and no new one starts there.",
    fields: [{ name: "reason", label: "Reason" }],
    verb: "Drain",
  }),
);

byId("resume").addEventListener("click", () =>
  askAbout("resume", (node) => isDrained(node) || node.state === "asleep", {
    title: "Resume a node",
    text: "Jobs may start there again. One that is asleep is woken.",
    verb: "Resume",
  }),
);
