// Bookings and maintenance on a time line of today and the next seven days.

import { byId, html, update } from "./dom.js";
import { clock, counted, dayAndClock, percent, weekday } from "./format.js";
import { mayManage } from "./session.js";

const dayCount = 8;
const mostRows = 24;

function midnights(now) {
  const today = new Date(now * 1000);
  const midnight = (ahead) => new Date(today.getFullYear(), today.getMonth(), today.getDate() + ahead) / 1000;
  return Array.from({ length: dayCount + 1 }, (_, ahead) => midnight(ahead));
}

const bookingRow = ({ name, extent, users, every, start_time, occurrences }) => ({
  key: `booking ${name}`,
  kind: "booking",
  removable: mayManage(users.join()),
  name,
  note: `${extent} for ${users.join(", ")}${every ? ", weekly" : ""}`,
  start_time,
  occurrences,
});

const maintenanceRow = (planned) => ({
  key: `maintenance ${planned.id}`,
  kind: "maintenance",
  name: "Maintenance",
  note: planned.host_list || "all nodes",
  start_time: planned.start_time,
  occurrences: [planned],
});

export function showBookings({ time, bookings, maintenance }) {
  const days = midnights(time);
  const [from, to] = [days[0], days.at(-1)];
  const at = (moment) => (Math.min(Math.max(moment, from), to) - from) / (to - from);
  const span = (start, end) => ({ left: percent(at(start), 2), width: percent(at(end) - at(start), 2) });

  const piece = ({ start_time, end_time }) =>
    start_time < to && html("i", { title: `${dayAndClock(start_time)} to ${dayAndClock(end_time)}`, style: span(start_time, end_time) });
  const row = ({ key, kind, name, note, start_time, occurrences, removable }) =>
    html(
      "div",
      { "data-key": key, class: kind },
      html("span", { class: "clipped", title: `${name}: ${note}` }, html("strong", {}, name), " ", html("span", { class: "aside" }, note)),
      html("span", { class: "track" }, html("b", { style: span(from, time) }), occurrences.map(piece)),
      html("span", { class: "aside when" }, start_time <= time ? "now" : `${weekday(start_time)} ${clock(start_time)}`),
      removable && html("button", { type: "button", class: "link", "data-booking": name, "aria-label": `Remove ${name}` }, "Remove"),
    );
  const dayNames = days.slice(0, -1).map((start, index) => html("span", { style: span(start, days[index + 1]) }, weekday(start)));

  const all = [...bookings.map(bookingRow), ...maintenance.map(maintenanceRow)].sort((a, b) => a.start_time - b.start_time);
  const shown = all.filter(({ start_time }) => start_time < to).slice(0, mostRows);
  const later = bookings.length - shown.filter(({ kind }) => kind === "booking").length;
  byId("bookings-section").hidden = bookings.length === 0;
  update(byId("later-bookings"), later > 0 && `${counted(later, "later booking")}: see allot book list`);
  update(byId("timeline"), shown.length > 0 && html("div", {}, html("span", { class: "days aside" }, dayNames)), shown.map(row));
}
