// The address says what is shown, as in #camera?name=north, so Back, reloading and bookmarks work.

import { queryOf } from "./api.js";

const VIEWS = ["live", "camera", "history", "file"];

export function route() {
  const [view, query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view: VIEWS.includes(view) ? view : "live" };
}

export function addressOf({ view, ...values }) {
  const query = queryOf(values);
  return query ? `#${view}?${query}` : `#${view}`;
}

const listeners = [];

export function onRoute(listener) {
  listeners.push(listener);
}

export function showRoute() {
  for (const listener of listeners) listener(route());
}

/** Takes effect at once, so that the next key finds the new view. A `step` within a view leaves Back as it was. */
export function go(wanted, { step = false } = {}) {
  if (step) history.replaceState(null, "", addressOf(wanted));
  else history.pushState(null, "", addressOf(wanted));
  showRoute();
}

addEventListener("hashchange", showRoute);
