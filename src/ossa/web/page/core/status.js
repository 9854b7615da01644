// Keeps `state.status` current: after each save, and steadily while a job runs.

import { ask, coalesced } from "./server.js";
import { changed } from "./state.js";

const POLL_MS = 300;
let timer;

export const refreshStatus = coalesced(async () => {
  const status = await ask("GET", "status");
  changed({ status });
  clearTimeout(timer);
  if (status.job) timer = setTimeout(refreshStatus, POLL_MS);
});
