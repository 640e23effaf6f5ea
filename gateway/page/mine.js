// The jobs of whoever is signed in, above all else.

import { byId, nothing, update } from "./dom.js";
import { follow, get } from "./feed.js";
import { openOnClick } from "./job.js";
import { activeTable } from "./jobs.js";
import { findJobs, showOnlyUser } from "./queue.js";
import { me, onSession } from "./session.js";

const mostActive = 10;
const mostEnded = 3;

async function load(signal) {
  if (!me) return null;
  const { user } = me;
  const active = await findJobs({ user }, "0", mostActive + 1, signal);
  const { jobs } = await get("jobs", { user, state: "ended", limit: mostEnded }, signal);
  return { active, ended: jobs };
}

function show(loaded) {
  if (!loaded) return update(byId("mine"));
  const { active, ended } = loaded;
  // One that ends between the two requests is in both answers.
  const jobs = [...active.slice(0, mostActive).filter(({ id }) => !ended.some((job) => job.id === id)), ...ended];
  byId("all-mine").hidden = active.length <= mostActive;
  return update(byId("mine"), jobs.length ? activeTable(jobs) : nothing("You have no jobs that wait, run or have just ended. To open an older one, press / and enter its id."));
}

onSession(follow(1, load, show));
openOnClick(byId("mine"));
byId("all-mine").addEventListener("click", () => showOnlyUser(me.user));
