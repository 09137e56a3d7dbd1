// What an operator reads. The service words its messages for the command line, so the common ones are said anew here.

import { Refusal } from "./api.js";

export const STATES = {
  quiet: "Quiet",
  unidentified: "Unidentified",
  drone: "Drone",
  blind: "Blind",
  down: "Down",
  unknown: "No contact",
};

export const VERDICTS = {
  drone: "Drone",
  bird: "Bird",
  airplane: "Airplane",
  helicopter: "Helicopter",
  clutter: "Clutter",
  not_drone: "Not a drone",
};

const PICTURE_PROBLEMS = {
  flat: "The picture is blank. Check the lens cap and the camera's cable.",
  frozen: "The picture is frozen. Restart the camera.",
  noisy: "The picture is very noisy. Check the lens and the camera's cable.",
  inverted: "Warm things look dark. Check the camera's white-hot or black-hot setting.",
  blurred: "The picture is blurred. Clean, dry or focus the lens.",
  sparse: "Too few pictures come to follow a target. Check the camera's frame rate and network.",
};

const CAMERA_PROBLEMS = [
  [/^connecting/, "Connecting to the camera."],
  [/recording has ended/, "The recording has ended."],
  [/\b40[13]\b|unauthori[sz]ed|password/i, "The camera refuses Pitviper's password."],
  [/colour/, "The picture is in colour. Set the camera to white-hot grey."],
  [/^frame:|^timestamp_s:/, "The camera's pictures cannot be read."],
];

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const nameOf = ({ label, track_id }) => (track_id ? `${label} ${track_id}` : label);

/** The service's messages go "where: cause; what to type", of which the cause is for anyone. */
export function causeOf(message) {
  const cause = message.split("; ")[0].replace(/^(?:[\w.-]+: )+/, "");
  return `${capitalised(cause)}.`;
}

/** Why drones may be missed through this camera, or null. */
export function troubleOf({ told, isGone, isDown, isLate }) {
  if (isGone) return "The camera has stopped sending.";
  if (!isDown) {
    const said = told.problems.map((problem) => PICTURE_PROBLEMS[problem.kind] ?? causeOf(problem.message));
    return said.join(" ") || (told.problem && causeOf(told.problem));
  }
  if (isLate && !told.problem) return "No new picture is coming.";
  const known = CAMERA_PROBLEMS.find(([pattern]) => pattern.test(told.problem ?? "connecting"));
  return known?.[1] ?? "No pictures come. Check the camera's power and network.";
}

/** Why a call failed. */
export function reasonOf(error) {
  if (!(error instanceof Refusal)) return "The service does not answer.";
  if (error.status === 401) return "The service needs its token.";
  if (error.status === 404) return "It is no longer there, or someone else has changed it.";
  if (error.status === 429) return "The service is busy. Try again in a moment.";
  return causeOf(error.message);
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

export const timeOfDay = (unixS) => TIME.format(1000 * unixS);
export const dateAndTime = (unixS) => `${DATE.format(1000 * unixS)}, ${timeOfDay(unixS)}`;

export function durationOf(seconds) {
  const whole = Math.max(1, Math.round(seconds));
  if (whole < 60) return `${whole} s`;
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** As a player shows it, such as 1:02:03. */
export function placeInFile(seconds) {
  const padded = (count) => String(Math.floor(count) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${padded(seconds / 60)}:${padded(seconds)}`;
}
