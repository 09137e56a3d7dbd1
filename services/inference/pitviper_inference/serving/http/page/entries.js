// The history's entries, each an alarm or a flock of other tracks: fetching them, naming them and giving verdicts.

import { json, queryOf, send } from "./api.js";
import { element, onSingleClick } from "./dom.js";
import { change } from "./notices.js";
import { VERDICTS, capitalised, dateAndTime, durationOf, placeInFile } from "./wording.js";

export const VERDICT_KEYS = { d: "drone", b: "bird", a: "airplane", h: "helicopter", c: "clutter", n: "not_drone" };

/** The most that the service gives at once. */
export const MOST_ENTRIES = 500;

/** An entry's `path` is its address under v1/, and tells it from every other. */
const withPath = (kind, entry) => ({ ...entry, kind, path: `${kind}/${entry.id}` });
const verdictListeners = [];

/** `kind` is alarms or tracks. */
export async function fetchEntries(kind, filters) {
  const answer = await json(`${kind}?${queryOf(filters)}`);
  return { entries: answer[kind].map((entry) => withPath(kind, entry)), next: answer.next };
}

export const isPath = (path) => /^(alarms|tracks)\/[\w-]+$/.test(path);
export const fetchEntry = async (path) => withPath(path.split("/")[0], await json(path));

export function titleOf({ label, flock_size }) {
  return flock_size > 1 ? `${capitalised(label)} × ${flock_size}` : capitalised(label);
}

export const whenOf = (entry) => (entry.file ? `At ${placeInFile(entry.file_start_s)}` : dateAndTime(entry.started_s));
export const lengthOf = (entry) => (entry.ended_s === null ? "going on" : durationOf(entry.ended_s - entry.started_s));

/** `listener` gets an entry's path and its verdict, as soon as this page has changed it. */
export function onVerdict(listener) {
  verdictListeners.push(listener);
}

async function putVerdict({ path }, verdict, flock = false) {
  await send("PUT", `${path}/verdict`, { verdict, flock });
  for (const listener of verdictListeners) listener(path, verdict);
}

/** All that a verdict on this entry would change, as it is now: someone else may have given one meanwhile. */
async function membersOf({ path }) {
  const entry = await fetchEntry(path);
  if (!(entry.flock_size > 1)) return [entry];
  const { flock, label, verdict } = entry;
  return (await fetchEntries("tracks", { flock, label, verdict: verdict ?? "none", limit: MOST_ENTRIES })).entries;
}

export function giveVerdict(entry, verdict) {
  const what = `${entry.source}, ${whenOf(entry)}`;
  return change(`${verdict ? VERDICTS[verdict] : "No verdict"}: ${what}.`, async () => {
    const members = await membersOf(entry);
    await putVerdict(entry, verdict, members.length > 1);
    // One by one, since the flock may have had other tracks with the new verdict.
    return async () => {
      for (const member of members) await putVerdict(member, member.verdict);
    };
  });
}

/** `entryOf` gives the entry at the time of the click. */
export function verdictButton(verdict, entryOf) {
  const key = Object.keys(VERDICT_KEYS)
    .find((letter) => VERDICT_KEYS[letter] === verdict)
    .toUpperCase();
  const onclick = onSingleClick(() => entryOf() && giveVerdict(entryOf(), verdict));
  return element("button", { value: verdict, title: `Key: ${key}`, ariaKeyShortcuts: key, onclick }, VERDICTS[verdict]);
}

export function markVerdict(group, verdict) {
  for (const button of group.children) button.ariaPressed = button.value === verdict;
}
