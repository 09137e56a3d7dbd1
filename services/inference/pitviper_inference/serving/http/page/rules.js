// Each camera's rules, as the service has them now, and the changes to them. Every change names one zone or one value.

import { json, send } from "./api.js";
import { feed } from "./feed.js";
import { change } from "./notices.js";
import { keptFresh } from "./pacing.js";

const known = new Map();
const pathOf = (source) => `rules/${encodeURIComponent(source)}`;

export const rulesOf = (source) => known.get(source);

/** All that apply to a camera. It is the same array until they change. */
export const zonesOf = (source) => known.get(source)?.applying;

function keep(rules) {
  known.set(rules.source, { ...rules, applying: [...rules.common, ...rules.zones] });
  feed.tell();
  return rules;
}

const loadAll = () => Promise.all([...feed.cameras.keys()].map(async (source) => keep(await json(pathOf(source)))));
const refresh = keptFresh(loadAll);
feed.listen(() => feed.isInContact && refresh(`${feed.rulesRevision} ${[...feed.cameras.keys()]}`));

const contentOf = ({ name, kind, points }) => ({ name, kind, points });
const isSame = (one, other) => JSON.stringify(contentOf(one)) === JSON.stringify(contentOf(other));
const titleOf = (zone) => (zone.name ? `zone “${zone.name}”` : "a zone");

/** Adds a zone if there is no `before`, and removes one if there is no `after`. Returns `after` with its id. */
async function swapZone(source, before, after) {
  const path = `${pathOf(source)}/zones${before ? `/${before.id}` : ""}`;
  const method = before ? (after ? "PUT" : "DELETE") : "POST";
  const { zones } = keep(await send(method, path, after ? contentOf(after) : undefined));
  return after && zones.find((zone) => isSame(zone, after));
}

function changeZone(text, source, makeSwap) {
  return change(text, async () => {
    const [before, after] = makeSwap();
    const made = await swapZone(source, before, after);
    return () => swapZone(source, made, before);
  });
}

/** A zone's id changes with its name and kind, and a change to those may be waiting just before this one. */
function current(source, zone) {
  const { zones } = rulesOf(source);
  const atSamePlace = (other) => String(other.points) === String(zone.points);
  return zones.find((other) => other.id === zone.id) ?? zones.find(atSamePlace) ?? zone;
}

export const addZone = (source, zone) => changeZone(`Added ${titleOf(zone)} to ${source}.`, source, () => [null, zone]);

export const removeZone = (source, zone) =>
  changeZone(`Removed ${titleOf(zone)} from ${source}.`, source, () => [current(source, zone), null]);

export const editZone = (source, zone, edits) =>
  changeZone(`Changed ${titleOf({ ...zone, ...edits })} of ${source}.`, source, () => {
    const before = current(source, zone);
    return [before, { ...before, ...edits }];
  });

/** `values` has `sensitivity`, `join_s` or both. Null returns one to what the service is configured with. */
export function setValues(text, source, values) {
  const patch = async (wanted) => keep(await send("PATCH", pathOf(source), wanted));
  return change(text, async () => {
    const before = Object.fromEntries(Object.keys(values).map((key) => [key, rulesOf(source)[key]]));
    await patch(values);
    return () => patch(before);
  });
}
