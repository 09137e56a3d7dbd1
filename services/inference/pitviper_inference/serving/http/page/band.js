// The one thing to know, in every view: across the top of the page, and in the tab's title and icon.

import { Refusal } from "./api.js";
import { byId, setText, showText } from "./dom.js";
import { feed } from "./feed.js";
import { toReview } from "./latest.js";
import { addressOf } from "./route.js";
import { causeOf, counted, timeOfDay, troubleOf } from "./wording.js";

const MOST_NAMED = 2;

function namesOf(cameras) {
  const names = cameras
    .slice(0, MOST_NAMED)
    .map((camera) => camera.name)
    .join(", ");
  return cameras.length > MOST_NAMED ? `${names} +${cameras.length - MOST_NAMED}` : names;
}

function troubleNews(cameras) {
  const lineOf = ({ name, isDown, told }) => {
    if (isDown) return `${name} is down`;
    return told.state === "blind" ? `${name} is blind` : `${name} has a problem`;
  };
  const lines = cameras.map(lineOf).join(", ");
  if (cameras.length > MOST_NAMED) return ["fault", `${cameras.length} cameras have problems`, `${lines}.`];
  return ["fault", lines, cameras.length === 1 && troubleOf(cameras[0])];
}

function withoutContact() {
  if (feed.isLocked) return { level: "fault", headline: "Locked", detail: "Give the token to see the cameras." };
  if (!feed.status && !feed.isOverdue) return { level: "connecting", headline: "Connecting", detail: "" };
  const since = feed.status ? `Nothing here has been live since ${timeOfDay(feed.status.time_s)}. ` : "";
  const isTurnedAway = feed.failure instanceof Refusal && feed.failure.status === 403;
  const detail = since + (isTurnedAway ? causeOf(feed.failure.message) : "The page keeps trying.");
  return { level: "fault", headline: "No contact with the service", detail };
}

/** The most urgent news makes the headline, and the rest follows it. */
export function situation() {
  if (!feed.isInContact) return withoutContact();
  const cameras = [...feed.cameras.values()];
  const alarmed = cameras.filter((camera) => camera.hasAlarm);
  const troubled = cameras.filter((camera) => camera.isTroubled);
  const unsure = cameras.filter((camera) => camera.state === "unidentified");
  const outside = cameras.filter((camera) => camera.told.drones && !camera.hasAlarm && !camera.isDown);
  const news = [
    alarmed.length && ["drone", `DRONE: ${namesOf(alarmed)}`],
    !feed.status.ready && ["fault", "The service is not detecting", causeOf(feed.status.problem)],
    troubled.length && troubleNews(troubled),
    !cameras.length && ["fault", "No camera is connected", "Nothing is being watched."],
    feed.status.history.problem && ["fault", "Alarms are not being saved", "Have the service's disk checked."],
    outside.length && [
      "unidentified",
      `A drone is in view: ${namesOf(outside)}`,
      "By the rules there, it is no alarm.",
    ],
    unsure.length && [
      "unidentified",
      `Unidentified: ${namesOf(unsure)}`,
      "It is being followed, and is no alarm so far.",
    ],
  ].filter(Boolean);
  if (!news.length)
    return { level: "quiet", headline: "All quiet", detail: `${counted(cameras.length, "camera")} watched.` };
  const [[level, headline, advice], ...others] = news;
  const detail = [advice, ...others.map(([, line]) => `${line}.`)].filter(Boolean).join(" ");
  return { level, headline, detail, camera: alarmed[0] };
}

function showIcon() {
  const colour = getComputedStyle(document.body).getPropertyValue("--level");
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1" fill="${colour}"/></svg>`;
  byId("icon").href = `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

feed.listen(() => {
  const { level, headline, detail, camera } = situation();
  if (document.body.dataset.level !== level) {
    document.body.dataset.level = level;
    showIcon();
  }
  document.body.classList.toggle("out-of-contact", !feed.isInContact);
  setText(byId("headline"), headline);
  setText(byId("detail"), detail);
  setText(byId("clock"), feed.status ? timeOfDay(feed.status.time_s) : "");
  byId("show-alarm").hidden = !camera || camera.name === feed.enlarged;
  if (camera) byId("show-alarm").href = addressOf({ view: "camera", name: camera.name });

  const waiting = toReview.count && `${toReview.count}${toReview.hasMore ? "+" : ""}`;
  showText(byId("to-review"), waiting ? `${waiting} to review` : null);
  const title = `${waiting && level !== "drone" ? `(${waiting}) ` : ""}${headline} - Pitviper`;
  if (document.title !== title) document.title = title;
});
