// The live page. Whatever the service or a file says goes into it as text, never as markup.

import { Refusal, hasToken, json, lines, setToken, sleep } from "./api.js";
import { draw, nameOf, pictureOf } from "./drawing.js";

const LISTED_EVENTS = 200;
const TITLE = document.title;
const VIDEO_NAME = /\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|m?ts|wmv|asf|h26[45])$/i;
const $ = (id) => document.getElementById(id);

// What is shown: a stream, by its name, or a file. Aborting its controller ends whatever feeds it.
let view = null;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function row(...cells) {
  const item = element("li", "");
  item.append(...cells);
  return item;
}

const named = (target, suffix = "") =>
  element("span", nameOf(target) + suffix, target.label === "drone" ? "drone" : "other");

function complain(text) {
  Object.assign($("problem"), { textContent: text ?? "", hidden: !text });
}

const problemsOf = (answer) => (answer.problems ?? []).map((problem) => problem.message).join(". ");

function showFigures(rate, latencyMs, skipped) {
  $("rate").textContent = rate?.toFixed(1) ?? "–";
  $("latency").textContent = latencyMs == null ? "–" : `${latencyMs.toFixed(0)} ms`;
  $("skipped").textContent = skipped?.toLocaleString() ?? "–";
}

function begin(title, stream = null) {
  view?.controller.abort();
  view = { stream, controller: new AbortController(), zones: [], common: [] };
  $("shown").textContent = title;
  $("view").hidden = $("hint").hidden = $("zoning").hidden = $("corrections").hidden = true;
  $("view").classList.remove("stale");
  $("detections").replaceChildren();
  showFigures();
  setDrawing(false);
  complain(null);
  markChosen();
  return view;
}

function markChosen() {
  for (const button of $("streams").children) button.ariaPressed = button.textContent === view?.stream;
}

function redraw() {
  const sketch = view?.sketch ? [view.sketch] : [];
  if (view?.picture) draw($("view"), view.picture, view.answer, [...view.common, ...view.zones, ...sketch]);
}

async function present(own, answer) {
  if (answer.error) throw new Error(answer.error);
  const picture = await pictureOf(answer);
  if (own !== view) return;
  Object.assign(own, { picture, answer });
  $("view").hidden = false;
  redraw();
  const rows = answer.detections.map((found) => row(named(found), element("span", found.score.toFixed(2))));
  const nothing = answer.problems ? "Nothing found, but drones may be missed" : "Nothing in view";
  $("detections").replaceChildren(...(rows.length ? rows : [element("li", nothing, "note")]));
  if (!own.stream) complain(problemsOf(answer));
}

async function watch(stream) {
  const own = begin(stream, stream);
  while (own === view) {
    try {
      showZones(own, await json(`zones/${stream}`));
      for await (const line of lines(`streams/${stream}/view`, { signal: own.controller.signal })) {
        // A browser that draws more slowly than the camera sends must skip, or it would fall ever further behind.
        own.busy ??= present(own, JSON.parse(line)).finally(() => (own.busy = null));
      }
    } catch (error) {
      own.refusal = error.status === 429 ? error.message : null;
    }
    await sleep(1000);
  }
}

async function tryFile(file) {
  const own = begin(file.name);
  const query = new URLSearchParams({ picture: true, source: file.name.slice(0, 200) });
  const options = { method: "POST", body: file, signal: own.controller.signal };
  try {
    own.common = (await json("zones/*")).zones;
    if (!file.type.startsWith("video/") && !VIDEO_NAME.test(file.name)) {
      await present(own, await json(`detect?${query}`, options));
      return own === view && showFigures(null, own.answer.latency_ms);
    }
    let startedMs;
    for await (const line of lines(`detect-video?${query}`, options)) {
      const answer = JSON.parse(line);
      startedMs ??= performance.now();
      await sleep(startedMs + 1000 * answer.timestamp_s - performance.now());
      await present(own, answer);
      if (own !== view) return;
      showFigures(answer.frame ? (1000 * answer.frame) / (performance.now() - startedMs) : null, answer.latency_ms, 0);
    }
    if (own === view) $("shown").textContent = `${file.name} (ended)`;
  } catch (error) {
    if (own === view) complain(error.message);
  }
}

function showZones(own, { zones, common, saved }) {
  if (own !== view) return;
  Object.assign(own, { zones, common });
  $("zoning").hidden = false;
  $("unsaved").hidden = saved;
  const rows = zones.map((zone, index) => {
    const remove = element("button", "Remove");
    remove.onclick = () => saveZones(own, zones.filter((other) => other !== zone));
    return row(element("span", zone.name || `Zone ${index + 1}`), remove);
  });
  $("zones").replaceChildren(...rows);
  redraw();
}

async function saveZones(own, zones) {
  try {
    showZones(own, await json(`zones/${own.stream}`, { method: "PUT", body: JSON.stringify({ zones }) }));
  } catch (error) {
    alert(`The zones are unchanged: ${error.message}`);
  }
}

function setDrawing(on) {
  $("draw").ariaPressed = on;
  $("view").classList.toggle("drawing", on);
}

function sketchZone(start) {
  const [canvas, own] = [$("view"), view];
  if (!canvas.classList.contains("drawing")) return;
  const share = (px, size) => Number(Math.min(1, Math.max(0, px / size)).toFixed(4));
  const place = (event) => [share(event.offsetX, canvas.clientWidth), share(event.offsetY, canvas.clientHeight)];
  const [x0, y0] = place(start);
  canvas.setPointerCapture(start.pointerId);
  canvas.onpointermove = (event) => {
    const [x1, y1] = place(event);
    own.sketch = { points: [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)] };
    redraw();
  };
  canvas.onpointerup = () => {
    const { sketch } = own;
    canvas.onpointermove = canvas.onpointerup = own.sketch = null;
    setDrawing(false);
    if (sketch) saveZones(own, [...own.zones, sketch]);
  };
}

function showStatus({ ready, problem, model, backend, streams }) {
  $("state").textContent = [ready ? `${model} in ${backend}` : "Not ready", problem].filter(Boolean).join(": ");
  $("state").classList.toggle("ready", ready);
  const names = streams.map((listed) => listed.name);
  if (names.join() !== [...$("streams").children].map((button) => button.textContent).join()) {
    const buttons = names.map((name) => Object.assign(element("button", name), { onclick: () => watch(name) }));
    $("streams").replaceChildren(...buttons);
    markChosen();
  }
  showBlind(streams.filter((stream) => stream.problem));
  if (!view && names.length) watch(names[0]);
  if (view?.stream) {
    const stream = streams.find((listed) => listed.name === view.stream);
    showFigures(stream?.frames_per_s, stream?.latency_ms, stream?.skipped_frames);
    const corrections = stream?.corrections.join("; ");
    Object.assign($("corrections"), { textContent: `Corrected: ${corrections}`, hidden: !corrections });
    // A faulty picture that is live stays undimmed, so that the operator can see what is wrong with it.
    const isLive = stream?.is_up && stream.problems.length;
    showTrouble(stream ? ((isLive ? null : stream.problem) ?? view.refusal) : "This stream has ended.");
  }
}

// Every stream's problem shows, whichever is chosen, and in the title of a tab that is not in front.
function showBlind(streams) {
  const names = streams.map((stream) => stream.name);
  for (const button of $("streams").children) button.classList.toggle("blind", names.includes(button.textContent));
  document.title = names.length ? `Problem: ${names.join(", ")} - ${TITLE}` : TITLE;
  const rows = streams.map((stream) => row(element("span", stream.name), element("span", stream.problem)));
  // A screen reader would read the alert out again at each rewriting.
  if (rows.map((item) => item.textContent).join("") !== $("blind").textContent) $("blind").replaceChildren(...rows);
  $("blind").hidden = !rows.length;
}

// A frozen picture of an empty sky must not pass for a live one.
function showTrouble(text) {
  complain(text);
  $("view").classList.toggle("stale", Boolean(text));
}

async function followStatus() {
  for (; ; await sleep(1000)) {
    try {
      showStatus(await json("status", { signal: AbortSignal.timeout(10_000) }));
      $("login").hidden = true;
    } catch (error) {
      const isLocked = error instanceof Refusal && error.status === 401;
      const text = !isLocked ? "The service does not answer" : hasToken() ? "The token is wrong" : "Locked";
      $("login").hidden = !isLocked;
      Object.assign($("state"), { textContent: text, className: "" });
      if (view?.stream) showTrouble(text);
    }
  }
}

async function followEvents() {
  for (let last = 0; ; await sleep(1000)) {
    try {
      for await (const line of lines(`events?after_id=${last}`)) {
        const event = line.startsWith("data: ") && JSON.parse(line.slice(6));
        if (!event?.id) continue;
        last = event.id;
        const what = event.kind === "started" ? " started" : ` ended, ${event.duration_s.toFixed(0)} s`;
        // A client's timestamps may be on any clock, and only Unix time reads as a time of day.
        const { timestamp_s: time } = event;
        const when = time > 1e9 ? new Date(1000 * time).toLocaleTimeString("en-GB") : `${time.toFixed(1)} s`;
        $("events").prepend(row(named(event, what), element("span", `${event.source} ${when}`)));
        $("events").children[LISTED_EVENTS]?.remove();
      }
    } catch {
      // followStatus tells why.
    }
  }
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  const warning = "This page is not served over TLS, so the token would cross the network in clear. Send it anyway?";
  if (!isSecureContext && !confirm(warning)) return;
  setToken($("token").value);
  $("token").value = "";
};
$("file").onchange = ({ target }) => {
  if (target.files.length) tryFile(target.files[0]);
  target.value = "";
};
$("draw").onclick = () => setDrawing($("draw").ariaPressed !== "true");
$("view").onpointerdown = sketchZone;
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop" && event.dataTransfer.files.length) tryFile(event.dataTransfer.files[0]);
  });
}
addEventListener("resize", redraw);
followStatus();
followEvents();
