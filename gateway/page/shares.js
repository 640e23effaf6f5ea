// The share tree: everyone's usage against their target, now and over the charts' span.

import { byId, html, nothing, table, update } from "./dom.js";
import { colourOf, number, percent } from "./format.js";
import { peak, plot } from "./plot.js";

const colourOfShare = (share) => (share.kind === "user" ? colourOf(share.name) : "var(--faint)");

// For each history, each path's plot. They change far less often than the table does.
const plots = new WeakMap();

function overTime(share, history) {
  if (!history) return "";
  if (!plots.has(history)) plots.set(history, new Map());
  const known = plots.get(history);
  if (!known.has(share.path)) {
    const value = (key) => (step) => step.shares.find(({ path }) => path === share.path)?.[key];
    const lines = [
      { kind: "area", colour: colourOfShare(share), value: value("usage") },
      { kind: "dashed", colour: "var(--text)", value: value("target") },
    ];
    known.set(share.path, plot(history, lines, 1.15 * peak(history, lines) || 1));
  }
  return known.get(share.path).cloneNode(true);
}

function gauge(share, scale) {
  const place = (fraction) => percent(fraction / scale, 1);
  return html(
    "span",
    { class: "bar gauge" },
    html("i", { style: { width: place(share.usage), background: colourOfShare(share) } }),
    html("b", { style: { left: place(share.target) } }),
  );
}

export function showShares(shares, history) {
  const scale = Math.min(1.1 * Math.max(0.01, ...shares.flatMap(({ usage, target }) => [usage, target])), 1);
  const name = (share) =>
    html(
      share.kind === "user" ? "span" : "strong",
      { class: `branch ${share.kind === "user" ? "owner" : ""}`, style: { "--depth": share.depth, "--swatch": colourOfShare(share) } },
      share.name,
    );
  const columns = [
    { title: "Name", cell: name },
    { title: "Shares", class: "figure minor", cell: (share) => number(share.shares) },
    { title: "Running", class: "figure minor", cell: (share) => number(share.running) },
    { title: "Waiting", class: "figure minor", cell: (share) => number(share.waiting) },
    { title: "Target", class: "figure", cell: (share) => percent(share.target, 1) },
    { title: "Usage", class: "figure", cell: (share) => percent(share.usage, 1) },
    { title: "Now", class: "picture minor", cell: (share) => gauge(share, scale) },
    { title: "Over time (target dashed)", class: "picture", cell: (share) => overTime(share, history) },
  ];
  const key = (share) => `${share.kind} ${share.path}`;
  update(byId("shares"), shares.length ? table(columns, shares, key) : nothing("Nobody has submitted a job yet."));
}
