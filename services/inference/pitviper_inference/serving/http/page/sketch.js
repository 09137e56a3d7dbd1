// Drawing a shape on a tile, by mouse, touch or keyboard. Two corners are a rectangle, and more are a polygon.

import { byId, setText } from "./dom.js";
import { drawZone } from "./drawing.js";

/** A pointer that moves less has only slipped, and marks one corner. */
const DRAG_PX = 10;
/** Of the frame. */
const LEAST_AREA = 0.0002;
const [STEP, FINE_STEP] = [0.05, 0.005];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HINT = "Drag a rectangle, or mark each corner and save.";
const KEY_HINT = "Arrows move, Space marks a corner, Enter saves, Escape cancels.";

const withinFrame = (share) => Number(Math.min(1, Math.max(0, share)).toFixed(4));

function pointsOf(corners) {
  if (corners.length !== 2) return corners.flat();
  const [[x0, y0], [x1, y1]] = corners;
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
}

/** Of a fan of triangles, each counted as positive, so that a shape whose edges cross has an area too. */
function areaOf(corners) {
  if (corners.length < 2) return 0;
  const [[x0, y0], ...others] = corners;
  const spokes = others.map(([x, y]) => [x - x0, y - y0]);
  if (spokes.length === 1) return Math.abs(spokes[0][0] * spokes[0][1]);
  return spokes
    .slice(1)
    .reduce((sum, [x, y], place) => sum + Math.abs(spokes[place][0] * y - spokes[place][1] * x) / 2, 0);
}

export class Sketch {
  #corners = [];
  #cursor = [0.5, 0.5];
  #pressed = null;
  #listening = new AbortController();
  #resolve;
  /** A zone's `points`, or null if it was cancelled. */
  result = new Promise((resolve) => (this.#resolve = resolve));

  constructor(tile, kind) {
    Object.assign(this, { tile, kind, canvas: tile.screen.canvas });
    const listen = (target, type, action) => target.addEventListener(type, action, { signal: this.#listening.signal });
    listen(this.canvas, "pointerdown", (event) => this.#press(event));
    listen(this.canvas, "pointermove", (event) => this.#moveTo(this.#placeOf(event)));
    listen(this.canvas, "pointerup", (event) => this.#release(event));
    listen(this.canvas, "pointercancel", () => (this.#pressed = null));
    listen(this.canvas, "keydown", (event) => this.#onKey(event));
    listen(byId("sketch-save"), "click", () => this.#save(this.#corners));
    listen(byId("sketch-cancel"), "click", () => this.end());
    this.#showTools(true);
    setText(byId("sketch-hint"), matchMedia("(pointer: coarse)").matches ? HINT : `${HINT} ${KEY_HINT}`);
    this.canvas.focus();
    this.#moveTo(this.#cursor);
  }

  end(points = null) {
    this.#listening.abort();
    this.#showTools(false);
    this.tile.overlay = null;
    this.tile.update();
    this.#resolve(points);
  }

  #showTools(isOn) {
    byId("zone-tools").hidden = isOn;
    byId("sketch-tools").hidden = !isOn;
    this.canvas.classList.toggle("sketching", isOn);
    Object.assign(this.canvas, {
      tabIndex: isOn ? 0 : -1,
      role: isOn ? "application" : null,
      ariaLabel: isOn ? KEY_HINT : null,
    });
  }

  #placeOf({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return [withinFrame((clientX - left) / width), withinFrame((clientY - top) / height)];
  }

  #pixelsBetween([x0, y0], [x1, y1]) {
    return Math.hypot((x1 - x0) * this.canvas.clientWidth, (y1 - y0) * this.canvas.clientHeight);
  }

  #press(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#pressed = this.#placeOf(event);
  }

  #release(event) {
    if (!this.#pressed || !event.isPrimary) return;
    const [start, place] = [this.#pressed, this.#placeOf(event)];
    const isNear = (corner) => corner !== undefined && this.#pixelsBetween(corner, place) < DRAG_PX;
    this.#pressed = null;
    if (!this.#corners.length && !isNear(start)) return this.#save([start, place]);
    if (this.#corners.length > 2 && (isNear(this.#corners[0]) || isNear(this.#corners.at(-1))))
      return this.#save(this.#corners);
    if (!isNear(this.#corners.at(-1))) this.#corners.push(place);
    this.#moveTo(place);
  }

  #onKey(event) {
    const step = event.shiftKey ? FINE_STEP : STEP;
    const isMarked = String(this.#corners.at(-1)) === String(this.#cursor);
    if (event.key in ARROWS) {
      this.#cursor = this.#cursor.map((share, axis) => withinFrame(share + step * ARROWS[event.key][axis]));
    } else if (event.key === " ") {
      if (!isMarked) this.#corners.push(this.#cursor);
    } else if (event.key === "Backspace") {
      this.#corners.pop();
    } else if (event.key !== "Enter") {
      return;
    }
    event.preventDefault();
    this.#moveTo(this.#cursor);
    if (event.key === "Enter")
      this.#save(this.#corners.length === 1 ? [...this.#corners, this.#cursor] : this.#corners);
  }

  #save(corners) {
    if (areaOf(corners) >= LEAST_AREA) return this.end(pointsOf(corners));
    setText(byId("sketch-hint"), `That is too small for a zone. ${HINT}`);
    this.#moveTo(this.#cursor);
  }

  #moveTo(place) {
    this.#cursor = place;
    this.tile.overlay = (pen, sizeWh) => this.#draw(pen, sizeWh);
    this.tile.update();
  }

  #draw(pen, [width, height]) {
    const marked = this.#corners.length ? this.#corners : [this.#pressed].filter(Boolean);
    const corners = marked.length === 1 ? [...marked, this.#cursor] : marked;
    if (corners.length) drawZone(pen, { points: pointsOf(corners), kind: this.kind }, [width, height]);
    Object.assign(pen, { fillStyle: "#ffe14d", strokeStyle: "#ffe14d", lineWidth: 1 });
    for (const [x, y] of marked) pen.fillRect(x * width - 4, y * height - 4, 8, 8);
    pen.strokeRect(this.#cursor[0] * width, -1, 0, height + 2);
    pen.strokeRect(-1, this.#cursor[1] * height, width + 2, 0);
  }
}
