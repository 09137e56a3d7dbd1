// A picture with its marks, as large as its room allows.

import { element } from "./dom.js";
import { drawTargets, drawZone, penFor } from "./drawing.js";

export class Screen {
  canvas = element("canvas", { className: "picture", hidden: true });
  /** Holds the canvas, and whatever lies over it. */
  frame = element("div", { className: "frame" }, this.canvas);
  #roomWh = [0, 0];
  #shown = {};

  constructor(room) {
    room.prepend(this.frame);
    new ResizeObserver(([{ contentRect }]) => {
      this.#roomWh = [contentRect.width, contentRect.height];
      this.#draw();
    }).observe(room);
  }

  /** Draws only if something is new. `overlay` gets the pen and the picture's size on the page. */
  show(picture, { zones = null, withTargets = true, overlay = null } = {}) {
    const wanted = { picture, zones, withTargets, overlay };
    if (Object.keys(wanted).every((key) => wanted[key] === this.#shown[key])) return;
    this.#shown = wanted;
    this.#draw();
  }

  #draw() {
    const { picture, zones, withTargets, overlay } = this.#shown;
    this.canvas.hidden = !picture;
    // A picture that has been replaced while this screen was out of view has no width any more.
    if (!picture?.image.width || !this.#roomWh[0]) return;
    const scale = Math.min(...picture.size_wh.map((side, axis) => this.#roomWh[axis] / side));
    const sizeWh = picture.size_wh.map((side) => Math.floor(side * scale));
    Object.assign(this.frame.style, { width: `${sizeWh[0]}px`, height: `${sizeWh[1]}px` });
    const pen = penFor(this.canvas, sizeWh);
    pen.drawImage(picture.image, 0, 0, ...sizeWh);
    for (const zone of zones ?? []) drawZone(pen, zone, sizeWh);
    if (withTargets) drawTargets(pen, picture, sizeWh);
    overlay?.(pen, sizeWh);
  }
}
