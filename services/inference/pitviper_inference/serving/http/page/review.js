// The entry that is open in the history: its pictures, its clip, its facts and all the verdicts.

import { media } from "./api.js";
import { byId, setFacts, setMedia, setText, showText } from "./dom.js";
import {
  fetchEntry,
  giveVerdict,
  isPath,
  lengthOf,
  markVerdict,
  onVerdict,
  titleOf,
  verdictButton,
  whenOf,
} from "./entries.js";
import { feed } from "./feed.js";
import { keptFresh } from "./pacing.js";
import { playClip, stopClip } from "./player.js";
import { onRoute } from "./route.js";
import { Still } from "./still.js";
import { VERDICTS, reasonOf } from "./wording.js";

const REST_MS = 1000;
const still = new Still();
const note = (text) => showText(byId("review-note"), text);

/** What is open: its `path`, its `entry` once that has come, and a `controller` that ends its downloads. */
let open = null;

export const openEntry = () => open?.entry;

function showEntry(entry) {
  setText(byId("review-title"), entry ? `${titleOf(entry)} · ${entry.source}` : "");
  setFacts(
    byId("review-facts"),
    !entry
      ? {}
      : {
          File: entry.file === entry.source ? null : entry.file,
          Began: whenOf(entry),
          Length: lengthOf(entry),
          Tracks: String(entry.track_count ?? entry.flock_size),
        },
  );
  markVerdict(byId("review-verdicts"), entry?.verdict);
  byId("take-back").hidden = !entry?.verdict;
}

async function loadClip(own) {
  const { entry, controller } = own;
  const clip = await media(`${entry.path}/clip.mp4`, { signal: controller.signal, priority: "auto" });
  const address = await playClip(entry, clip).catch(() => null);
  if (own !== open) return;
  if (!address) note("This browser cannot play the clip. Save it, and open it in a video player.");
  const download = `${entry.source} ${whenOf(entry)}.mp4`.replaceAll(":", ".");
  Object.assign(byId("save-clip"), { href: byId("clip").src, download, hidden: false });
}

async function loadMedia(own) {
  const { entry, controller } = own;
  const hasClip = entry.kind === "alarms" && entry.clip_lead_s !== null;
  note(entry.kind === "alarms" && !hasClip ? "This alarm has no clip." : null);
  const fetchPart = (name) => media(`${entry.path}/${name}`, { signal: controller.signal });
  await Promise.all([
    fetchPart("picture.jpg").then((picture) => still.show(picture, entry)),
    fetchPart("closeup.jpg").then((closeup) => setMedia(byId("review-closeup"), closeup)),
    hasClip && loadClip(own),
  ]);
}

/** The media are fetched once, and again when the entry has ended or its growing clip has been played through. */
async function load({ isGrown = false } = {}) {
  const own = open;
  if (!own) return;
  try {
    const entry = await fetchEntry(own.path);
    if (own !== open) return;
    const isNew = own.loadedEndS !== entry.ended_s;
    Object.assign(own, { entry, loadedEndS: entry.ended_s });
    showEntry(entry);
    if (isNew || isGrown) loadMedia(own).catch((error) => showFailure(own, "Its picture or clip", error));
  } catch (error) {
    showFailure(own, "This entry", error);
  }
}

function showFailure(own, what, error) {
  if (own !== open) return;
  own.loadedEndS = undefined;
  note(error.status === 404 ? `${what} is not in the history.` : `${what} cannot be shown. ${reasonOf(error)}`);
}

onRoute(({ view, open: wanted }) => {
  const path = view === "history" && isPath(wanted) ? wanted : undefined;
  if (path === open?.path) return;
  open?.controller.abort();
  open = path ? { path, controller: new AbortController() } : null;
  stopClip();
  still.show(null);
  setMedia(byId("review-closeup"), null);
  byId("save-clip").hidden = true;
  byId("review").hidden = !open;
  showEntry(null);
  note(null);
  load();
});

onVerdict((path, verdict) => {
  if (open?.entry?.path === path) showEntry(Object.assign(open.entry, { verdict }));
});

const refresh = keptFresh(load, REST_MS);
feed.listen(() => open && feed.isInContact && refresh(feed.historyRevision));
byId("review-picture").append(still.element);
byId("clip").onended = () => open?.entry.ended_s === null && load({ isGrown: true });
byId("review-verdicts").append(...Object.keys(VERDICTS).map((verdict) => verdictButton(verdict, openEntry)));
byId("take-back").onclick = () => {
  byId("review").focus();
  giveVerdict(open.entry, null);
};
