// Beside the wall: the latest alarms, and the unidentified tracks that wait for a verdict.

import { byId } from "./dom.js";
import { fetchEntries } from "./entries.js";
import { feed } from "./feed.js";
import { EntryList } from "./list.js";
import { keptFresh } from "./pacing.js";
import { addressOf, route } from "./route.js";

const LISTED = 12;
const MOST_COUNTED = 99;
const REST_MS = 1000;

/** The alarms without a verdict, so that one that came and went while nobody looked is not missed. */
export const toReview = { count: 0, hasMore: false };

const alarms = new EntryList(byId("latest-alarms"), ({ path }) => addressOf({ view: "history", open: path }));
const tracks = new EntryList(byId("latest-tracks"), ({ path }) =>
  addressOf({ view: "history", show: "unidentified", verdict: "none", open: path }),
);
export const latestLists = [alarms, tracks];

const refreshCount = keptFresh(async () => {
  const { entries, next } = await fetchEntries("alarms", { verdict: "none", limit: MOST_COUNTED });
  Object.assign(toReview, { count: entries.length, hasMore: next !== null });
}, REST_MS);

const refreshLists = keptFresh(async () => {
  alarms.show((await fetchEntries("alarms", { limit: LISTED })).entries);
  tracks.show((await fetchEntries("tracks", { label: "unidentified", verdict: "none", limit: LISTED })).entries);
}, REST_MS);

feed.listen(() => {
  if (!feed.isInContact) return;
  refreshCount(feed.historyRevision);
  if (route().view === "live" && !document.hidden) refreshLists(feed.historyRevision);
});
