// Zones, trails, boxes and captions. They are drawn at the screen's resolution, so they stay thin and sharp.

import { placeCaptions } from "./captions.js";
import { nameOf } from "./wording.js";

const LABEL_COLOURS = { drone: "#ff5147", unidentified: "#58b7ff" };
const ZONE_COLOURS = { ignore: "#d6a6ff", alarm: "#5fe0c0" };
const CAPTION_HEIGHT_PX = 17;
/** A box stands off from its target, which may be a single pixel. */
const MARGIN_PX = 3;
/** Below this width a caption would hide too much of the picture. */
const CAPTIONED_WIDTH_PX = 240;

export const colourOf = (label) => LABEL_COLOURS[label] ?? "#d5dbe3";
export const urgencyOf = ({ label }) => ({ drone: 2, unidentified: 1 })[label] ?? 0;

/** Clears the canvas, and returns a pen that draws in the page's pixels. */
export function penFor(canvas, [width, height]) {
  const density = Math.min(devicePixelRatio, 2);
  const [columns, rows] = [Math.round(width * density), Math.round(height * density)];
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  const pen = canvas.getContext("2d");
  pen.setTransform(density, 0, 0, density, 0, 0);
  pen.clearRect(0, 0, width, height);
  return Object.assign(pen, { lineWidth: 1.5, lineJoin: "round", font: "600 12px system-ui, sans-serif" });
}

/** The corners of a zone's `points`, as fractions of the frame. */
function cornersOf(points) {
  const [x0, y0, x1, y1] = points;
  const flat = points.length === 4 ? [x0, y0, x1, y0, x1, y1, x0, y1] : points;
  return flat.flatMap((x, place) => (place % 2 ? [] : [[x, flat[place + 1]]]));
}

export function drawZone(pen, { points, kind, name }, [width, height]) {
  const corners = cornersOf(points).map(([x, y]) => [x * width, y * height]);
  const colour = ZONE_COLOURS[kind];
  pen.save();
  pen.beginPath();
  for (const corner of corners) pen.lineTo(...corner);
  pen.closePath();
  Object.assign(pen, { fillStyle: `${colour}38`, strokeStyle: colour });
  if (kind === "ignore") pen.fill("evenodd");
  else pen.setLineDash([7, 4]);
  pen.stroke();
  if (name !== undefined && width >= CAPTIONED_WIDTH_PX) {
    const [x, y] = corners.reduce((best, corner) => (corner[0] + corner[1] < best[0] + best[1] ? corner : best));
    const text = `${kind === "ignore" ? "Ignored" : "Alarm zone"}${name && `: ${name.slice(0, 40)}`}`;
    const left = Math.max(0, Math.min(x, width - captionWidth(pen, text)));
    drawCaption(pen, text, [left, Math.min(y, height - CAPTION_HEIGHT_PX)], "#000a", colour);
  }
  pen.restore();
}

/** `detections` and `trails` are in the pixels of `size_wh`. */
export function drawTargets(pen, { detections, trails = [], size_wh }, roomWh) {
  const scale = roomWh[0] / size_wh[0];
  const targets = detections.map((detection, index) => ({
    ...detection,
    box: detection.box_xyxy.map((value, side) => value * scale + (side < 2 ? -MARGIN_PX : MARGIN_PX)),
    trail: (trails[index] ?? []).map(([x, y]) => [x * scale, y * scale]),
  }));
  targets.sort((one, other) => urgencyOf(other) - urgencyOf(one));
  const sizesWh = targets.map((target) => [captionWidth(pen, nameOf(target)), CAPTION_HEIGHT_PX]);
  const places =
    roomWh[0] < CAPTIONED_WIDTH_PX
      ? []
      : placeCaptions(
          targets.map(({ box }) => box),
          sizesWh,
          roomWh,
        );
  for (const {
    label,
    box: [x0, y0, x1, y1],
    trail,
  } of targets.toReversed()) {
    Object.assign(pen, { strokeStyle: colourOf(label), lineWidth: label === "drone" ? 2.5 : 1.5 });
    drawTrail(pen, trail, [x0, y0, x1 - x0, y1 - y0], roomWh);
    pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
  }
  targets.forEach((target, index) => {
    if (places[index]) drawCaption(pen, nameOf(target), places[index], colourOf(target.label), "#000");
  });
}

const captionWidth = (pen, text) => pen.measureText(text).width + 8;

function drawCaption(pen, text, [left, top], background, ink) {
  pen.fillStyle = background;
  pen.fillRect(left, top, captionWidth(pen, text), CAPTION_HEIGHT_PX);
  pen.fillStyle = ink;
  pen.fillText(text, left + 4, top + 12.5);
}

/** The trail stays out of the box, where it would hide a target of a few pixels. */
function drawTrail(pen, points, boxXywh, roomWh) {
  pen.save();
  pen.beginPath();
  pen.rect(0, 0, ...roomWh);
  pen.rect(...boxXywh);
  pen.clip("evenodd");
  Object.assign(pen, { lineWidth: 1.5, globalAlpha: 0.65 });
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
  pen.restore();
}
