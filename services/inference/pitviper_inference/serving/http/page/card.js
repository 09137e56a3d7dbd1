// One entry in a list: its pictures, what and when it was, and the commonest verdicts.

import { media } from "./api.js";
import { element, setMedia, setText, showText } from "./dom.js";
import { lengthOf, markVerdict, titleOf, verdictButton, whenOf } from "./entries.js";
import { Still } from "./still.js";
import { VERDICTS } from "./wording.js";

const QUICK_VERDICTS = ["drone", "bird", "not_drone"];

export class Card {
  entry = null;
  #closeup = element("img", { alt: "" });
  #still = null;
  #title = element("strong");
  #source = element("span", { className: "source" });
  #when = element("span", { className: "note" });
  #verdict = element("span", { className: "badge" });
  #buttons = element("div", { className: "verdicts", role: "group", ariaLabel: "What was it?" });
  #pictured = null;

  constructor(isCompact) {
    const pictures = element("span", { className: "pictures", ariaHidden: true }, this.#closeup);
    if (!isCompact) {
      this.#still = new Still();
      pictures.prepend(this.#still.element);
    }
    const heading = element("span", { className: "heading" }, this.#title, " ", this.#source, " ", this.#verdict);
    this.link = element("a", {}, pictures, heading, this.#when);
    this.#buttons.append(...QUICK_VERDICTS.map((verdict) => verdictButton(verdict, () => this.entry)));
    this.element = element("li", { className: "card" }, this.link, this.#buttons);
  }

  show(entry) {
    this.entry = entry;
    Object.assign(this.element.dataset, { label: entry.label, path: entry.path });
    this.element.classList.toggle("going-on", entry.ended_s === null);
    this.element.classList.toggle("reviewed", entry.verdict !== null);
    setText(this.#title, titleOf(entry));
    setText(this.#source, entry.source);
    setText(this.#when, `${whenOf(entry)} · ${lengthOf(entry)}`);
    showText(this.#verdict, VERDICTS[entry.verdict]);
    markVerdict(this.#buttons, entry.verdict);
    this.#showPictures();
  }

  discard() {
    this.entry = null;
    setMedia(this.#closeup, null);
    this.#still?.show(null);
  }

  /** The best picture changes while the entry goes on. One that cannot be had is asked for again at the next change. */
  async #showPictures() {
    const { entry } = this;
    const wanted = `${entry.box_xyxy} ${entry.score}`;
    if (wanted === this.#pictured) return;
    this.#pictured = wanted;
    try {
      const closeup = await media(`${entry.path}/closeup.jpg`);
      const picture = this.#still && (await media(`${entry.path}/picture.jpg`));
      if (!this.entry || wanted !== this.#pictured) return;
      setMedia(this.#closeup, closeup);
      this.#still?.show(picture, entry);
    } catch {
      this.#pictured = null;
    }
  }
}
