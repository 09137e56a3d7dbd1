// Going from entry to entry, and giving verdicts by key.

import { byId } from "./dom.js";
import { VERDICT_KEYS, giveVerdict } from "./entries.js";
import { historyList, turnPage } from "./history.js";
import { bindKeys } from "./keys.js";
import { latestLists } from "./latest.js";
import { notify } from "./notices.js";
import { togglePlaying } from "./player.js";
import { openEntry } from "./review.js";
import { go, route } from "./route.js";

/** Where the open entry stood, since a verdict may take it out of a filtered list. */
let openPlace = 0;

const shownLists = () => ({ live: latestLists, history: [historyList] })[route().view] ?? [];
const shownCards = () => shownLists().flatMap((list) => list.cards);
const openCard = () => historyList.cards.find((card) => card.entry.path === route().open);
const focusedCard = () => shownLists().find((list) => list.focused)?.focused;

function choose(card) {
  if (!card) return;
  if (route().view === "history") go({ ...route(), open: card.entry.path }, { step: Boolean(route().open) });
  card.link.focus();
}

/** `by` is 1 for the next and older entry, and -1 for the one before. */
async function step(by, from = route().open ? openCard() : focusedCard()) {
  const cards = shownCards();
  const placeWithout = route().open ? openPlace + Math.min(by, 0) : 0;
  const place = from ? cards.indexOf(from) + by : placeWithout;
  if (cards[place]) choose(cards[place]);
  else if (route().view === "history" && (await turnPage(by))) choose(historyList.cards.at(by > 0 ? 0 : -1));
  rememberPlace();
}

function rememberPlace() {
  if (openCard()) openPlace = historyList.cards.indexOf(openCard());
}

/** An open entry is the one that the operator is looking at, wherever the focus is. */
function judge(key) {
  if (!shownLists().length) return false;
  const card = route().open ? openCard() : focusedCard();
  const entry = card?.entry ?? openEntry();
  if (!entry) return notify("Choose an entry first, with J or a click.");
  giveVerdict(entry, VERDICT_KEYS[key]);
  step(1, card);
}

/** Returns whether an entry was open. */
export function closeReview() {
  const { open, ...rest } = route();
  if (!open) return false;
  const card = openCard();
  go(rest, { step: true });
  card?.link.focus();
  return true;
}

addEventListener("hashchange", rememberPlace);
byId("review-next").onclick = () => step(1);
byId("review-previous").onclick = () => step(-1);
byId("review-close").onclick = closeReview;
bindKeys(["j", "k"], "J, K", "The next entry, and the one before", (key) => step(key === "j" ? 1 : -1));
bindKeys(
  Object.keys(VERDICT_KEYS),
  "D, B, A, H, C, N",
  "Drone, bird, airplane, helicopter, clutter, or just not a drone; then the next entry",
  judge,
);
bindKeys(["p"], "P", "Play or pause the clip", togglePlaying);
