// Beside the enlarged camera: its targets, the close-up of one of them, and its figures.

import { Closeup } from "./closeup.js";
import { byId, element, setChildren, setFacts, setText, showText } from "./dom.js";
import { colourOf, urgencyOf } from "./drawing.js";
import { feed } from "./feed.js";
import { onRoute } from "./route.js";
import { capitalised, nameOf } from "./wording.js";

const closeup = new Closeup(byId("camera-closeup"));
/** By track. A row lasts as long as its track, so that it can be clicked while the pictures change. */
let rows = new Map();

function rowOf(trackId) {
  const follow = () => (closeup.chosenId = trackId);
  return element("li", {}, element("button", { title: "Follow it in the close-up", onclick: follow }));
}

function showTargets(detections) {
  const ordered = detections.toSorted(
    (one, other) => urgencyOf(other) - urgencyOf(one) || one.track_id - other.track_id,
  );
  const before = rows;
  rows = new Map();
  ordered.forEach((detection, place) => {
    const key = detection.track_id ?? `untracked ${place}`;
    const row = before.get(key) ?? rowOf(detection.track_id);
    setText(row.firstChild, capitalised(nameOf(detection)));
    row.firstChild.style.color = colourOf(detection.label);
    row.firstChild.ariaPressed = detection === closeup.target;
    rows.set(key, row);
  });
  setChildren(byId("targets"), [...rows.values()]);
}

function whyNothing(camera) {
  if (!camera) return feed.isInContact ? "There is no camera of this name." : "Not known.";
  if (!camera.isLive) return "Not known, since the picture is not live.";
  return camera.isTroubled ? "Nothing is found, but drones may be missed." : "Nothing in view.";
}

feed.listen(() => {
  if (!feed.enlarged) return;
  const camera = feed.cameras.get(feed.enlarged);
  const detections = camera?.isLive ? camera.picture.detections : [];
  closeup.show({ ...camera?.picture, detections });
  showTargets(detections);
  showText(byId("no-targets"), detections.length ? null : whyNothing(camera));
  const told = feed.isInContact && camera && !camera.isGone ? camera.told : null;
  setFacts(
    byId("figures"),
    !told
      ? {}
      : {
          Picture: told.size_wh?.join(" × "),
          "Frames a second": told.frames_per_s.toFixed(0),
          Latency: told.latency_ms && `${told.latency_ms.toFixed(0)} ms`,
          "Skipped frames": told.skipped_frames.toLocaleString(),
          Corrected: told.corrections.join("; "),
          Problem: told.problem,
          Model: `${feed.status.model} in ${feed.status.backend}`,
        },
  );
});

onRoute(() => (closeup.chosenId = null));
