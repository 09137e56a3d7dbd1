// A close-up that follows one target.

import { colourOf, urgencyOf } from "./drawing.js";

const CANVAS_PX = 256;
/** It shows this many times the target's size, and no fewer pixels of the frame than the least. */
const CONTEXT = 2.5;
const LEAST_SIDE_PX = 32;
/** The share of a change of size that each frame takes up, since a box jitters. */
const ZOOM_EASE = 0.2;

export class Closeup {
  /** The track that the operator has picked, if any. */
  chosenId = null;
  /** The detection that is shown, if any. */
  target = null;
  #sidePx = 0;

  constructor(canvas) {
    this.canvas = Object.assign(canvas, { width: CANVAS_PX, height: CANVAS_PX, hidden: true });
  }

  /** `image` is a picture or a video, which may be smaller than the `size_wh` that the boxes are in. */
  show({ image, detections, size_wh }) {
    const before = this.target;
    this.target = this.#pick(detections);
    this.canvas.hidden = !this.target;
    if (!this.target) return;
    const [x0, y0, x1, y1] = this.target.box_xyxy;
    const wantedPx = Math.max(LEAST_SIDE_PX, CONTEXT * Math.max(x1 - x0, y1 - y0));
    const isSame = before?.track_id !== undefined && before.track_id === this.target.track_id;
    this.#sidePx = isSame ? this.#sidePx + ZOOM_EASE * (wantedPx - this.#sidePx) : wantedPx;

    const scale = (image.videoWidth ?? image.width) / size_wh[0];
    const cut = [(x0 + x1 - this.#sidePx) / 2, (y0 + y1 - this.#sidePx) / 2, this.#sidePx, this.#sidePx];
    const pen = this.canvas.getContext("2d");
    pen.clearRect(0, 0, CANVAS_PX, CANVAS_PX);
    pen.drawImage(image, ...cut.map((value) => value * scale), 0, 0, CANVAS_PX, CANVAS_PX);
    this.canvas.style.borderColor = colourOf(this.target.label);
  }

  hide() {
    this.show({ detections: [] });
  }

  /** It stays with its target until a more urgent one comes. */
  #pick(detections) {
    const withId = (id) => id && detections.find((detection) => detection.track_id === id);
    const topUrgency = Math.max(...detections.map(urgencyOf));
    const followed = withId(this.target?.track_id);
    const kept = followed && urgencyOf(followed) === topUrgency && followed;
    return withId(this.chosenId) || kept || detections.find((detection) => urgencyOf(detection) === topUrgency) || null;
  }
}
