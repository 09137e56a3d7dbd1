// The history: its filters and its pages.

import { json } from "./api.js";
import { byId, setText, showText } from "./dom.js";
import { fetchEntries } from "./entries.js";
import { feed } from "./feed.js";
import { EntryList } from "./list.js";
import { keptFresh } from "./pacing.js";
import { addressOf, go, onRoute, route } from "./route.js";
import { hideTimeline, showTimeline } from "./timeline.js";
import { VERDICTS, reasonOf } from "./wording.js";

const PAGE_SIZE = 24;
const [REST_MS, OVERVIEW_REST_MS] = [1000, 5000];
const form = byId("filters");
const FILTERS = ["show", "source", "verdict", "since", "until"];

export const historyList = new EntryList(byId("entries"), ({ path }) => addressOf({ ...route(), open: path }));
/** The cursors that lead to the page that is shown, and to the one after it. */
let [cursors, next] = [[], null];
let [shownFilters, loads] = [null, 0];
let isAsked = false;

/** A day begins at the operator's own midnight. */
function midnightS(date, daysLater) {
  if (!date) return null;
  const midnight = new Date(`${date}T00:00`);
  return midnight.setDate(midnight.getDate() + daysLater) / 1000;
}

function wantedEntries() {
  const { show, source, verdict, since, until } = route();
  const label = show === "tracks" ? null : show;
  const filters = { label, source, verdict, since_s: midnightS(since, 0), until_s: midnightS(until, 1) };
  return { kind: show ? "tracks" : "alarms", filters };
}

async function load() {
  const { kind, filters } = wantedEntries();
  const own = ++loads;
  try {
    const page = await fetchEntries(kind, { ...filters, limit: PAGE_SIZE, cursor: cursors.at(-1) });
    if (own !== loads) return;
    historyList.show(page.entries, isAsked);
    [next, isAsked] = [page.next, false];
    showText(byId("history-problem"), null);
  } catch (error) {
    if (own !== loads) return;
    // What is listed belongs to other filters.
    if (isAsked) historyList.show([], true);
    showText(byId("history-problem"), `The history cannot be read. ${reasonOf(error)}`);
    throw error;
  } finally {
    showPlace();
  }
}

function showPlace() {
  byId("newer").ariaDisabled = !cursors.length;
  byId("older").ariaDisabled = !next;
  setText(byId("page-number"), `Page ${cursors.length + 1}`);
  for (const { entry, link } of historyList.cards) link.ariaCurrent = entry.path === route().open ? "true" : null;
}

function ask(wantedCursors) {
  [cursors, next, isAsked] = [wantedCursors, null, true];
  return load().then(
    () => true,
    () => false,
  );
}

/** `step` is 1 for the older page and -1 for the newer. The result says whether there was one. */
export async function turnPage(step) {
  if (step > 0) return next !== null && ask([...cursors, next]);
  return cursors.length > 0 && ask(cursors.slice(0, -1));
}

function offerSources(sources) {
  const select = form.elements.source;
  const offered = [...select.options].map((option) => option.value);
  for (const name of sources) if (name && !offered.includes(name)) select.add(new Option(name, name));
}

async function loadOverview() {
  const { kind, filters } = wantedEntries();
  if (kind === "alarms") await showTimeline(filters);
  else hideTimeline();
  offerSources([...new Set([...feed.cameras.keys(), ...(await json("sources")).sources])]);
}

const refresh = keptFresh(load, REST_MS);
const refreshOverview = keptFresh(loadOverview, OVERVIEW_REST_MS);

form.elements.source.add(new Option("All", ""));
for (const [verdict, text] of Object.entries(VERDICTS)) form.elements.verdict.add(new Option(text, verdict));
form.onchange = () => go({ view: "history", ...Object.fromEntries(new FormData(form)) }, { step: true });
form.onsubmit = (event) => event.preventDefault();
byId("newer").onclick = () => turnPage(-1);
byId("older").onclick = () => turnPage(1);

onRoute((wanted) => {
  const filters = wanted.view === "history" ? JSON.stringify(FILTERS.map((name) => wanted[name] ?? "")) : null;
  if (filters !== null && filters !== shownFilters) {
    offerSources([wanted.source]);
    for (const name of FILTERS) {
      // Writing a date anew would interrupt the typing of its year.
      if (form.elements[name].value !== (wanted[name] ?? "")) form.elements[name].value = wanted[name] ?? "";
    }
    ask([]);
    loadOverview().catch(hideTimeline);
  }
  shownFilters = filters;
  showPlace();
});
feed.listen(() => {
  if (!shownFilters || !feed.isInContact || document.hidden) return;
  refresh(feed.historyRevision);
  refreshOverview(feed.historyRevision);
});
