// When the alarms were: a row for each camera, over the days that the filters name, or else the last 24 hours.

import { byId, element, setText } from "./dom.js";
import { MOST_ENTRIES, fetchEntries, whenOf } from "./entries.js";
import { feed } from "./feed.js";
import { addressOf, route } from "./route.js";
import { VERDICTS, dateAndTime } from "./wording.js";

const DAY_S = 86_400;
let loads = 0;

function markOf(alarm, [fromS, toS]) {
  const percentAt = (timeS) => (100 * (Math.min(timeS, toS) - fromS)) / (toS - fromS);
  const title = `${whenOf(alarm)}: ${VERDICTS[alarm.verdict] ?? "to review"}`;
  // The list below has the same alarms, so the keyboard need not stop at each mark.
  const mark = element("a", { href: addressOf({ ...route(), open: alarm.path }), title, tabIndex: -1 });
  mark.classList.toggle("cleared", ![null, "drone"].includes(alarm.verdict));
  mark.style.left = `${percentAt(alarm.started_s)}%`;
  mark.style.width = `${percentAt(alarm.ended_s ?? toS) - percentAt(alarm.started_s)}%`;
  return mark;
}

/** `filters` are those of the list. Alarms in recorded footage have no time of day, and are left out. */
export async function showTimeline({ source, verdict, since_s, until_s }) {
  const own = ++loads;
  const toS = Math.min(until_s ?? Infinity, feed.status?.time_s ?? Date.now() / 1000);
  const wanted = { source, verdict, since_s: since_s ?? toS - DAY_S, until_s, limit: MOST_ENTRIES };
  const { entries, next } = await fetchEntries("alarms", wanted);
  if (own !== loads) return;
  // With more alarms than that it begins later, so that no stretch looks quiet that was not.
  const fromS = next ? entries.at(-1).started_s : wanted.since_s;
  const alarms = entries.filter((alarm) => !alarm.file);
  const sources = source ? [source] : new Set([...feed.cameras.keys(), ...alarms.map((alarm) => alarm.source)]);
  const rows = [...sources].flatMap((name) => {
    const marks = alarms.filter((alarm) => alarm.source === name).map((alarm) => markOf(alarm, [fromS, toS]));
    return [element("dt", {}, name), element("dd", {}, ...marks.toReversed())];
  });
  byId("timeline-rows").replaceChildren(...rows);
  setText(byId("timeline-from"), dateAndTime(fromS));
  setText(byId("timeline-to"), dateAndTime(toS));
  byId("timeline").hidden = !rows.length || fromS >= toS;
}

export function hideTimeline() {
  loads++;
  byId("timeline").hidden = true;
}
