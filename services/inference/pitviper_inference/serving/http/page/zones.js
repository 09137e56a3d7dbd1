// The enlarged camera's zones: listing, naming, drawing and removing them.

import { byId, element, onSingleClick, setChildren, showText } from "./dom.js";
import { feed } from "./feed.js";
import { notify } from "./notices.js";
import { onRoute } from "./route.js";
import { addZone, editZone, removeZone, rulesOf } from "./rules.js";
import { Sketch } from "./sketch.js";
import { tiles } from "./wall.js";

const KINDS = { ignore: "Ignore", alarm: "Alarm in" };
const LONGEST_NAME = 200;
let sketch = null;
let shown = null;
/** By the zone's place, which outlasts a new name or kind, so that the focus does too. */
let rows = new Map();

/** Returns whether there was a drawing to cancel. */
export function cancelSketch() {
  const wasDrawing = sketch !== null;
  sketch?.end();
  return wasDrawing;
}

async function drawPoints(kind) {
  const tile = tiles.get(feed.enlarged);
  if (!tile?.camera.picture) return notify("A zone can be drawn once the camera has sent a picture.");
  if (sketch) return null;
  sketch = new Sketch(tile, kind);
  const points = await sketch.result;
  sketch = null;
  byId(`draw-${kind}`).focus();
  return points;
}

function unusedName() {
  const names = shown.zones.map((zone) => zone.name);
  let number = 1;
  while (names.includes(`Zone ${number}`)) number++;
  return `Zone ${number}`;
}

async function drawZone(kind) {
  const source = feed.enlarged;
  const points = await drawPoints(kind);
  if (!points || !(await addZone(source, { name: unusedName(), kind, points }))) return;
  // On a phone the keyboard would come up over the picture.
  if (matchMedia("(pointer: fine)").matches) rows.get(`${source} ${points}`)?.name.select();
}

class Row {
  name = element("input", { ariaLabel: "The zone's name", placeholder: "No name", maxLength: LONGEST_NAME });
  #kind = element(
    "select",
    { ariaLabel: "The zone's kind" },
    ...Object.entries(KINDS).map(([kind, text]) => new Option(text, kind)),
  );
  #zone = null;

  constructor(source) {
    const edit = async (edits) => {
      if (!(await editZone(source, this.#zone, edits))) this.#fill();
    };
    const redraw = async () => {
      const points = await drawPoints(this.#zone.kind);
      if (points) edit({ points });
    };
    const remove = () => {
      byId("draw-ignore").focus({ preventScroll: true });
      removeZone(source, this.#zone);
    };
    this.name.onchange = () => edit({ name: this.name.value.trim() });
    this.name.onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      this.#fill();
      byId("draw-ignore").focus({ preventScroll: true });
    };
    this.#kind.onchange = () => edit({ kind: this.#kind.value });
    const buttons = [
      element("button", { onclick: redraw }, "Redraw"),
      element("button", { onclick: onSingleClick(remove) }, "Remove"),
    ];
    this.element = element("li", {}, this.name, this.#kind, ...buttons);
  }

  /** What is being typed stays, unless the zone's name itself has changed. */
  show(zone) {
    if (zone.name !== this.#zone?.name) this.name.value = zone.name;
    if (zone.kind !== this.#zone?.kind) this.#kind.value = zone.kind;
    this.#zone = zone;
  }

  #fill() {
    this.name.value = this.#zone.name;
    this.#kind.value = this.#zone.kind;
  }
}

function noteOn(zones) {
  if (!zones.length) return "None. A drone raises an alarm anywhere in the picture.";
  return zones.some((zone) => zone.kind === "alarm") ? "A drone raises an alarm only inside an alarm zone." : null;
}

function show(rules) {
  const before = rows;
  rows = new Map();
  for (const zone of rules?.zones ?? []) {
    const place = `${rules.source} ${zone.points}`;
    const key = rows.has(place) ? zone.id : place;
    rows.set(key, before.get(key) ?? new Row(rules.source));
    rows.get(key).show(zone);
  }
  const common = (rules?.common ?? []).map((zone) =>
    element(
      "li",
      { className: "note" },
      `${zone.name || "No name"} (${KINDS[zone.kind].toLowerCase()}), set for all cameras`,
    ),
  );
  setChildren(byId("zones"), [...[...rows.values()].map((row) => row.element), ...common]);
  showText(byId("zones-note"), rules && noteOn(rules.applying));
  byId("draw-ignore").disabled = byId("draw-alarm").disabled = !rules;
  shown = rules;
}

for (const kind of Object.keys(KINDS)) byId(`draw-${kind}`).onclick = () => drawZone(kind);
feed.listen(() => rulesOf(feed.enlarged) !== shown && show(rulesOf(feed.enlarged)));
onRoute(cancelSketch);
