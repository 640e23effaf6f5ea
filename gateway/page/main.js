import "./booking_forms.js";
import { showBookings } from "./bookings.js";
import { byId, update } from "./dom.js";
import { follow, get, setClock } from "./feed.js";
import { showCharts } from "./history.js";
import { showIdleGpus } from "./idle.js";
import "./mine.js";
import "./node_forms.js";
import { showNodes } from "./nodes.js";
import "./notebooks.js";
import { offerFilters } from "./queue.js";
import { startSession } from "./session.js";
import { showShares } from "./shares.js";
import { showNotices, showTiles } from "./summary.js";
import { showTiers } from "./tiers.js";

startSession();

const theme = byId("theme");
theme.value = document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
theme.addEventListener("change", () => {
  document.documentElement.dataset.theme = theme.value;
  localStorage.setItem("theme", theme.value);
});

let shares = [];
let past;

follow(
  1,
  (signal) => get("overview", {}, signal),
  (overview) => {
    setClock(overview.time);
    document.title = `${overview.name} · dashboard`;
    update(byId("cluster-name"), overview.name);
    shares = overview.shares;
    showTiles(overview);
    showNotices(overview);
    showNodes(overview);
    showTiers(overview);
    showIdleGpus(overview);
    showBookings(overview);
    offerFilters(overview);
    showShares(shares, past);
  },
);

const spans = byId("spans");
const reloadHistory = follow(
  15,
  (signal) => get("history", new FormData(spans), signal),
  (loaded) => {
    past = loaded;
    showCharts(past);
    showShares(shares, past);
  },
);
spans.addEventListener("change", reloadHistory);
