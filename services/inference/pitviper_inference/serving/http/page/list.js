// A list of cards that keeps up with the history, without moving under the operator's hand.

import { Card } from "./card.js";
import { element, setChildren, showText } from "./dom.js";
import { onVerdict } from "./entries.js";
import { msSince, onTick } from "./pacing.js";

/** The cards keep their places for this long after the pointer has moved, or a verdict might land on the wrong one. */
const HOLD_MS = 2000;

export class EntryList {
  #cards = new Map();
  #waiting = null;
  #touchedMs = 0;
  #unseen = 0;
  #toTop = element("button", { className: "unseen", hidden: true });

  /** `linkOf` gives the address that opens an entry. */
  constructor(list, linkOf) {
    Object.assign(this, { list, linkOf });
    list.before(this.#toTop);
    list.onpointermove = list.onpointerdown = () => (this.#touchedMs = Date.now());
    list.onscroll = () => this.#isAtTop && this.#countUnseen(0);
    this.#toTop.onclick = () => list.scrollTo(0, 0);
    onTick(() => this.#waiting && this.show(this.#waiting));
    onVerdict((path, verdict) => {
      this.#waiting = this.#waiting?.map((entry) => (entry.path === path ? { ...entry, verdict } : entry));
      this.#cards.get(path)?.show({ ...this.#cards.get(path).entry, verdict });
    });
  }

  get cards() {
    return [...this.#cards.values()];
  }

  get focused() {
    return this.cards.find((card) => card.element.contains(document.activeElement));
  }

  get #isAtTop() {
    return this.list.scrollTop < 20 && this.list.scrollLeft < 20;
  }

  /** `isAsked` is for another page or filter, which the operator is waiting for. */
  show(entries, isAsked = false) {
    const isHeld = !isAsked && this.#cards.size > 0 && msSince(this.#touchedMs) < HOLD_MS;
    this.#waiting = isHeld ? entries : null;
    if (isAsked) this.list.scrollTo(0, 0);
    if (!isHeld) this.#arrange(entries);
    for (const entry of entries) this.#cards.get(entry.path)?.show(entry);
    for (const card of this.cards) card.link.href = this.linkOf(card.entry);
    this.list.classList.add("loaded");
  }

  #arrange(entries) {
    const [before, focusedPlace] = [this.#cards, this.cards.indexOf(this.focused)];
    const cardOf = (entry) => before.get(entry.path) ?? new Card(this.list.classList.contains("compact"));
    this.#cards = new Map(entries.map((entry) => [entry.path, cardOf(entry)]));
    for (const [path, card] of before) if (!this.#cards.has(path)) card.discard();
    const newAtTop = entries.findIndex((entry) => before.has(entry.path));
    if (!this.#isAtTop) this.#countUnseen(this.#unseen + (newAtTop < 0 ? entries.length : newAtTop));
    setChildren(
      this.list,
      this.cards.map((card) => card.element),
    );
    if (focusedPlace >= 0 && !this.focused) (this.cards[focusedPlace] ?? this.cards.at(-1))?.link.focus();
  }

  #countUnseen(count) {
    this.#unseen = count;
    showText(this.#toTop, count ? `${count} new` : null);
  }
}
