// An entry's best picture, with a box round its target.

import { element, setMedia } from "./dom.js";
import { colourOf } from "./drawing.js";

export class Still {
  #image = element("img", { alt: "The best picture" });
  #box = element("span", { className: "box", hidden: true });
  element = element("span", { className: "still" }, this.#image, this.#box);

  /** Without a picture it is emptied. */
  show(picture, entry) {
    setMedia(this.#image, picture);
    this.#box.hidden = !picture;
    if (!picture) return;
    const [width, height] = entry.size_wh;
    const [x0, y0, x1, y1] = entry.box_xyxy.map((value, side) => (100 * value) / entry.size_wh[side % 2]);
    this.element.style.setProperty("--aspect", width / height);
    Object.assign(this.#box.style, { inset: `${y0}% ${100 - x1}% ${100 - y1}% ${x0}%`, color: colourOf(entry.label) });
  }
}
