// One camera on the wall: its name, its state, its picture, and what is wrong with it.

import { overlap } from "./captions.js";
import { Closeup } from "./closeup.js";
import { element, setText, showText } from "./dom.js";
import { feed } from "./feed.js";
import { addressOf } from "./route.js";
import { zonesOf } from "./rules.js";
import { Screen } from "./screen.js";
import { STATES, timeOfDay, troubleOf } from "./wording.js";

/** The places for the close-up, as fractions of the frame, with some room round each. */
const INSET_CORNERS = {
  "bottom-right": [0.66, 0.58, 1, 1],
  "bottom-left": [0, 0.58, 0.34, 1],
  "top-right": [0.66, 0, 1, 0.42],
  "top-left": [0, 0, 0.34, 0.42],
};

export class Tile {
  /** Draws over the picture, as `Screen.show` takes it. */
  overlay = null;
  #state = element("span", { className: "state" });
  #notLive = element("strong");
  #trouble = element("span");
  #forget = element("button", { hidden: true }, "Remove from the wall");
  #warning = element("div", { className: "warning" }, this.#notLive, this.#trouble, this.#forget);
  #inset = new Closeup(element("canvas", { className: "closeup inset" }));
  #insetPicture = null;

  constructor(camera) {
    this.camera = camera;
    const room = element("div", { className: "screen" }, this.#warning);
    this.screen = new Screen(room);
    this.screen.frame.append(this.#inset.canvas);
    this.link = element(
      "a",
      { className: "name", href: addressOf({ view: "camera", name: camera.name }) },
      camera.name,
    );
    const title = element("div", { className: "title" }, this.link, this.#state);
    this.element = element("article", { className: "tile", ariaLabel: camera.name }, title, room);
    this.#forget.onclick = () => feed.cameras.delete(camera.name);
  }

  update() {
    const { name, picture, state, isLive, isGone } = this.camera;
    if (this.element.dataset.state !== state) this.element.dataset.state = state;
    this.element.classList.toggle("stale", !isLive);
    setText(this.#state, STATES[state]);

    const trouble = feed.isInContact ? troubleOf(this.camera) : null;
    const hasStopped = picture && (!feed.isInContact || this.camera.isDown);
    const notLive = hasStopped ? `Not live since ${timeOfDay(picture.takenMs / 1000)}` : "Not live";
    showText(this.#notLive, isLive ? null : notLive);
    showText(this.#trouble, trouble);
    this.#forget.hidden = !isGone;
    this.#warning.hidden = isLive && !trouble;

    this.screen.show(picture, { zones: zonesOf(name), withTargets: isLive, overlay: this.overlay });
    this.#showInset(isLive && feed.enlarged === "" ? picture : null);
  }

  /** It keeps to its corner until a target comes there, and gives way if every corner has one. */
  #showInset(picture) {
    if (picture === this.#insetPicture) return;
    this.#insetPicture = picture;
    if (!picture) return this.#inset.hide();
    const { dataset } = this.#inset.canvas;
    const boxes = picture.detections.map(({ box_xyxy }) =>
      box_xyxy.map((value, side) => value / picture.size_wh[side % 2]),
    );
    const isFree = (corner) => corner && !boxes.some((box) => overlap(box, INSET_CORNERS[corner]));
    const corner = [dataset.corner, ...Object.keys(INSET_CORNERS)].find(isFree);
    if (!corner) return this.#inset.hide();
    dataset.corner = corner;
    this.#inset.show(picture);
  }
}
