// An alarm's clip, with its tracks drawn on it and a close-up that follows them.

import { Closeup } from "./closeup.js";
import { byId, setMedia } from "./dom.js";
import { drawTargets, penFor } from "./drawing.js";

/** A track is drawn for this long before its first box and after its last. */
const LINGER_S = 0.2;
const video = byId("clip");
const closeup = new Closeup(byId("clip-closeup"));
let alarm = null;

/** A path is [[seconds, x0, y0, x1, y1], ...]. Returns the box at that time, or null. */
export function boxAt(path, timeS) {
  if (!path.length || timeS < path[0][0] - LINGER_S || timeS > path.at(-1)[0] + LINGER_S) return null;
  const after = path.find(([pointS]) => pointS >= timeS) ?? path.at(-1);
  const before = path.findLast(([pointS]) => pointS <= timeS) ?? path[0];
  const share = after[0] > before[0] ? (timeS - before[0]) / (after[0] - before[0]) : 0;
  return before.map((value, place) => value + share * (after[place] - value)).slice(1);
}

function drawFrame(timeS) {
  if (!alarm || !video.videoWidth) return;
  const placed = alarm.tracks.map(({ track_id, path }) => ({
    label: alarm.label,
    track_id,
    box_xyxy: boxAt(path, timeS),
  }));
  const picture = { image: video, size_wh: alarm.size_wh, detections: placed.filter((target) => target.box_xyxy) };
  const roomWh = [video.clientWidth, video.clientHeight];
  drawTargets(penFor(byId("clip-marks"), roomWh), picture, roomWh);
  closeup.show(picture);
  byId("review-closeup").hidden = closeup.target !== null;
}

function followFrames() {
  video.requestVideoFrameCallback((_, { mediaTime }) => {
    drawFrame(mediaTime);
    followFrames();
  });
}

function showVideo(isShown) {
  video.hidden = byId("clip-marks").hidden = !isShown;
  byId("review-picture").hidden = isShown;
}

/** Resolves once it shows, and fails if the browser cannot play it. A longer clip of the same alarm resumes. */
export function playClip(detailed, clip) {
  const resumedS = alarm?.path === detailed.path && !video.ended ? video.currentTime : 0;
  alarm = detailed;
  setMedia(video, clip);
  return new Promise((resolve, reject) => {
    video.onerror = reject;
    video.onloadeddata = () => {
      showVideo(true);
      if (resumedS) video.currentTime = resumedS;
      // If the browser will not start it, the controls do.
      video.play().catch(() => {});
      resolve(video.src);
    };
  });
}

export function stopClip() {
  alarm = video.onerror = video.onloadeddata = null;
  setMedia(video, null);
  video.load();
  showVideo(false);
  closeup.hide();
  byId("review-closeup").hidden = false;
}

export function togglePlaying() {
  if (!alarm) return false;
  if (video.paused) video.play().catch(() => {});
  else video.pause();
}

followFrames();
new ResizeObserver(() => drawFrame(video.currentTime)).observe(video);
