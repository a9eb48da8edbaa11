// Watches the store, so that nothing stays on the page once it has been withheld or deleted.

import { fetchJson } from "./api.js";

const POLL_MS = 1000;
const listeners = new Set();
let revision = "";
let known = null;
let looking = null;

/** The listener gets {ids, deleted, withheld, replaced}: the videos that there are, and those that changed. */
export function onStoreChange(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

/** Settles once there is a state to compare with, which must be no newer than anything that a view has read. */
export function knowStore() {
  return known ? Promise.resolve() : look();
}

function look() {
  looking ??= compare().finally(() => {
    looking = null;
  });
  return looking;
}

async function compare() {
  const reply = await fetchJson(`changes?since=${revision}`);
  if (!reply.videos) return;
  const before = known;
  revision = reply.revision;
  known = new Map(reply.videos.map((video) => [video.id, video]));
  if (!before) return;
  const idsWhere = (test) => reply.videos.filter((video) => test(video, before.get(video.id))).map(({ id }) => id);
  const change = {
    ids: [...known.keys()],
    deleted: [...before.keys()].filter((id) => !known.has(id)),
    withheld: idsWhere((video, old) => String(video.withheld) !== String(old?.withheld ?? [])),
    replaced: idsWhere((video, old) => old && String(old.contents) !== String(video.contents)),
  };
  for (const listener of [...listeners]) listener(change);
}

/** An outage is for the views to report. */
function poll() {
  if (known) look().catch(() => {});
}

setInterval(poll, POLL_MS);
addEventListener("visibilitychange", poll); // a hidden tab's timers run seldom
