// The optional sound: a high one that repeats while there is a drone, and a low one when sight is lost.

import { situation } from "./band.js";
import { byId, setText } from "./dom.js";
import { feed } from "./feed.js";
import { bindKeys } from "./keys.js";
import { msSince } from "./pacing.js";

const DRONE_NOTES_HZ = [880, 1175, 880, 1175];
const FAULT_NOTES_HZ = [440, 330];
const NOTE_S = 0.2;
const REPEAT_MS = 2000;
/** A camera that comes and goes would otherwise sound until the operator turns all sound off. */
const FAULT_REST_MS = 30_000;

let audio = null;
let [soundedMs, faultSoundedMs] = [0, 0];
let toldFaults = [];
/** For each alarm that is open or silenced, the most drones that it has had in view at once. One more sounds again. */
let [mostDrones, silenced] = [new Map(), new Map()];

const isWanted = () => localStorage.getItem("sound") === "on";

function countDrones() {
  const alarmed = [...feed.cameras.values()].filter((camera) => camera.hasAlarm).map((camera) => camera.told);
  mostDrones = new Map(alarmed.map(({ alarm, drones }) => [alarm, Math.max(1, drones, mostDrones.get(alarm) ?? 0)]));
}

function play(notesHz) {
  const loudness = new GainNode(audio, { gain: 0.25 });
  const tone = new OscillatorNode(audio, { type: "square" });
  notesHz.forEach((noteHz, place) => tone.frequency.setValueAtTime(noteHz, audio.currentTime + place * NOTE_S));
  tone.connect(loudness).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + notesHz.length * NOTE_S);
}

function faults() {
  const troubled = [...feed.cameras.values()].filter((camera) => feed.isInContact && camera.isTroubled);
  if (troubled.length) return troubled.map((camera) => camera.name);
  const { level, headline } = situation();
  return level === "fault" ? [headline] : [];
}

function update() {
  if (isWanted()) audio ??= new AudioContext();
  const canSound = isWanted() && audio.state === "running";
  countDrones();
  const isRinging = canSound && [...mostDrones].some(([alarm, drones]) => drones > (silenced.get(alarm) ?? 0));
  // After a reload, browsers allow no sound until the page is touched. That must not pass for "on".
  const isBlocked = isWanted() && !canSound;
  setText(byId("sound"), isBlocked ? "Click to allow sound" : `Sound ${canSound ? "on" : "off"}`);
  Object.assign(byId("sound"), { ariaPressed: canSound, className: isBlocked ? "blocked" : "" });
  byId("silence").hidden = !isRinging;

  const present = faults();
  toldFaults = toldFaults.filter((fault) => present.includes(fault));
  if (isRinging && msSince(soundedMs) >= REPEAT_MS) {
    soundedMs = Date.now();
    play(DRONE_NOTES_HZ);
  } else if (canSound && !isRinging && present.length > toldFaults.length && msSince(faultSoundedMs) >= FAULT_REST_MS) {
    [toldFaults, faultSoundedMs] = [present, Date.now()];
    play(FAULT_NOTES_HZ);
  }
}

function silence() {
  silenced = mostDrones;
  update();
}

byId("sound").onclick = async () => {
  const turnsOn = byId("sound").ariaPressed !== "true";
  localStorage.setItem("sound", turnsOn ? "on" : "off");
  update();
  if (!turnsOn) return;
  await audio.resume();
  // So that the operator knows that the loudspeaker works.
  play(DRONE_NOTES_HZ.slice(0, 1));
  update();
};
for (const kind of ["click", "keydown"]) addEventListener(kind, () => audio?.resume());
byId("silence").onclick = silence;
bindKeys(["s"], "S", "Silence the alarms that are open now", silence);
feed.listen(update);
