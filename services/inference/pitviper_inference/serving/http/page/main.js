// Starts the page, and shows the view that the address names. Each module below wires up its own part.

import "./band.js";
import "./camera.js";
import "./login.js";
import "./sound.js";
import "./trial.js";
import "./tuning.js";
import { byId } from "./dom.js";
import { feed } from "./feed.js";
import { bindKeys } from "./keys.js";
import { go, onRoute, route, showRoute } from "./route.js";
import { closeReview } from "./stepping.js";
import { tiles } from "./wall.js";
import { cancelSketch } from "./zones.js";

function showView({ view, name = "", open }) {
  const [viewBefore, enlargedBefore] = [document.body.dataset.view, feed.enlarged];
  document.body.dataset.view = view;
  for (const part of document.querySelectorAll("[data-views]"))
    part.hidden = !part.dataset.views.split(" ").includes(view);
  for (const link of document.querySelectorAll("nav [data-view]")) {
    link.ariaCurrent = link.dataset.view === (view === "camera" ? "live" : view) ? "page" : null;
  }
  Object.assign(feed, { wantsPictures: view !== "history", enlarged: view === "camera" ? name : "" });
  feed.tell();
  if (open && !document.activeElement.checkVisibility()) byId("review").focus();
  if (!viewBefore || (view === viewBefore && feed.enlarged === enlargedBefore)) return;
  // What had the focus has been hidden or moved.
  scrollTo(0, 0);
  if (view === "camera") byId("all-cameras").focus({ preventScroll: true });
  else if (view === "live") tiles.get(enlargedBefore)?.link.focus({ preventScroll: true });
}

function stepBack() {
  return cancelSketch() || closeReview() || (route().view !== "live" && go({ view: "live" }));
}

/** A wall that is left on overnight must not go dark. The browser lets go of this whenever the tab is hidden. */
function keepScreenOn() {
  if (!document.hidden) navigator.wakeLock?.request().catch(() => {});
}

bindKeys(["l", "r"], "L, R", "The live cameras, and the history to review", (key) =>
  go({ view: key === "l" ? "live" : "history" }),
);
bindKeys(["escape"], "Escape", "Cancel, close, or go back to the cameras", stepBack);
document.addEventListener("visibilitychange", keepScreenOn);
keepScreenOn();
onRoute(showView);
showRoute();
feed.follow();
