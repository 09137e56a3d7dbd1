// Trying a picture or a video that is chosen or dropped. The cameras stay in view beside it.

import { Refusal, json, lines, queryOf } from "./api.js";
import { Closeup } from "./closeup.js";
import { byId, setText, showText } from "./dom.js";
import { sleep } from "./pacing.js";
import { go, onRoute, route } from "./route.js";
import { Screen } from "./screen.js";
import { causeOf, placeInFile, reasonOf } from "./wording.js";

const VIDEO_NAME = /\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|m?ts|wmv|asf|h26[45])$/i;
/** A thermal picture's channels are equal. A photo's differ by this much in this share of it, even on a grey day. */
const [TINT_LEVELS, TINTED_SHARE] = [5, 0.15];
const PROBE_PX = 48;
const NOT_THERMAL =
  "This file has colour in it, so it may not be thermal. What is found in an ordinary photo means nothing.";

const screen = new Screen(byId("file-screen"));
const closeup = new Closeup(byId("file-closeup"));
/** The `file`, how it is read, what has been seen in it, and a `controller` that ends it. */
let trial = null;

/** The service takes a faint colour for a camera's tint. A file that the browser cannot open is left to the service. */
async function hasColour(file) {
  const image = await createImageBitmap(file, { resizeWidth: PROBE_PX, resizeHeight: PROBE_PX }).catch(() => null);
  if (!image) return false;
  const pen = new OffscreenCanvas(PROBE_PX, PROBE_PX).getContext("2d");
  pen.drawImage(image, 0, 0);
  const { data } = pen.getImageData(0, 0, PROBE_PX, PROBE_PX);
  let tinted = 0;
  for (let start = 0; start < data.length; start += 4) {
    const channels = data.subarray(start, start + 3);
    if (Math.max(...channels) - Math.min(...channels) > TINT_LEVELS) tinted++;
  }
  return tinted > TINTED_SHARE * PROBE_PX ** 2;
}

function findings({ labels }) {
  const counts = new Map();
  for (const label of labels.values()) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts].map(([label, count]) => (count > 1 ? `${label} × ${count}` : label)).join(", ") || "nothing";
}

function warningOf({ kind, message }) {
  return kind === "inverted"
    ? "Warm things look dark, so drones are missed. Try the other black-hot setting."
    : causeOf(message);
}

async function present(own, answer) {
  const bytes = Uint8Array.from(atob(answer.jpeg), (character) => character.charCodeAt(0));
  const image = await createImageBitmap(new Blob([bytes]));
  own.controller.signal.throwIfAborted();
  const picture = { ...answer, image, size_wh: [image.width, image.height] };
  screen.show(picture, { zones: own.zones });
  closeup.show(picture);
  own.image?.close();
  own.image = image;
  answer.detections.forEach(({ track_id, label }, place) => own.labels.set(track_id ?? place, label));
  const warnings = own.isColoured ? [NOT_THERMAL] : (answer.problems ?? []).map(warningOf);
  showText(byId("file-problem"), warnings.join(" "));
}

async function playVideo(own, query, options) {
  let startedMs, firstS;
  for await (const line of lines(`detect-video?${query}`, options)) {
    const answer = JSON.parse(line);
    if (answer.error) throw new Refusal(400, answer.error);
    startedMs ??= performance.now();
    firstS ??= answer.timestamp_s;
    const timeS = answer.timestamp_s - firstS;
    if (!document.hidden) await sleep(startedMs + 1000 * timeS - performance.now());
    await present(own, answer);
    setText(byId("file-result"), `At ${placeInFile(timeS)}. So far: ${findings(own)}.`);
  }
}

function refuse(own, error) {
  const palette = error.message.match(/--palette (\w+)/)?.[1];
  let reason = reasonOf(error);
  if (palette) reason = "It is in colour. Pitviper needs a thermal picture in grey.";
  else if (error.status === 413) reason = "It is too large.";
  else if (/not a PNG/.test(error.message)) reason = "It is no picture or video of a kind that Pitviper reads.";
  showText(byId("file-problem"), `This file could not be read${own.image ? " to its end" : ""}. ${reason}`);
  setText(byId("file-result"), own.image ? `Found until then: ${findings(own)}.` : "");
  Object.assign(byId("file-anyway"), { hidden: !palette, onclick: () => tryFile(own.file, palette) });
}

function clear() {
  trial?.controller.abort();
  trial = null;
  screen.show(null);
  closeup.hide();
  setText(byId("file-name"), "No file chosen");
  setText(byId("file-result"), "");
  byId("file-problem").hidden = byId("file-anyway").hidden = true;
}

async function tryFile(file, palette = null) {
  if (route().view !== "file") go({ view: "file" });
  clear();
  const own = (trial = { file, palette, labels: new Map(), controller: new AbortController() });
  setText(byId("file-name"), file.name);
  setText(byId("file-result"), "Reading the file.");
  const query = queryOf({ picture: true, palette, black_hot: byId("file-black-hot").checked });
  const options = { method: "POST", body: file, signal: own.controller.signal };
  try {
    own.zones = (await json("rules/*")).zones;
    const isVideo = file.type.startsWith("video/") || VIDEO_NAME.test(file.name);
    own.isColoured = palette ? palette === "luminance" : !isVideo && (await hasColour(file));
    if (isVideo) await playVideo(own, query, options);
    else await present(own, await json(`detect?${query}`, options));
    setText(byId("file-result"), `${isVideo ? "Ended. " : ""}Found: ${findings(own)}.`);
  } catch (error) {
    if (own === trial) refuse(own, error);
  }
}

byId("file").onchange = ({ target }) => {
  if (target.files.length) tryFile(target.files[0]);
  target.value = "";
};
byId("file-black-hot").onchange = () => trial && tryFile(trial.file, trial.palette);
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop" && event.dataTransfer.files.length) tryFile(event.dataTransfer.files[0]);
  });
}
// A video that nobody sees would go on taking the cameras' processor time.
onRoute(({ view }) => view !== "file" && clear());
