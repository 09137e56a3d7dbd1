// Changes that an operator makes: one at a time and in order, each confirmed or refused in view, and each with undo.

import { byId, onSingleClick } from "./dom.js";
import { bindKeys } from "./keys.js";
import { reasonOf } from "./wording.js";

const SHOWN_MS = 12_000;
const KEPT_UNDOS = 100;
const undos = [];
let queue = Promise.resolve();
let hiding;

/** A failure stays until it is closed. */
export function notify(text, { isFailure = false, canUndo = false } = {}) {
  Object.assign(byId("notice"), { hidden: false, className: isFailure ? "failure" : "" });
  byId("notice-text").textContent = text;
  byId("undo").hidden = !canUndo;
  clearTimeout(hiding);
  if (!isFailure) hiding = setTimeout(() => (byId("notice").hidden = true), SHOWN_MS);
}

/** `make` returns the function that takes its change back. The result says whether it was made. */
export function change(text, make) {
  queue = queue.then(async () => {
    try {
      undos.push({ text, takeBack: await make() });
      undos.splice(0, undos.length - KEPT_UNDOS);
      notify(text, { canUndo: true });
      return true;
    } catch (error) {
      notify(`Not saved. ${reasonOf(error)}`, { isFailure: true });
      return false;
    }
  });
  return queue;
}

function undo() {
  queue = queue.then(async () => {
    const last = undos.pop();
    if (!last) return notify("Nothing to undo.");
    try {
      await last.takeBack();
      notify(`Undone: ${last.text}`, { canUndo: undos.length > 0 });
    } catch (error) {
      const isHopeless = error.status === 404;
      if (!isHopeless) undos.push(last);
      notify(`Not undone. ${reasonOf(error)}`, { isFailure: true, canUndo: !isHopeless });
    }
  });
}

byId("undo").onclick = onSingleClick(undo);
byId("dismiss").onclick = () => (byId("notice").hidden = true);
bindKeys(["u"], "U, Ctrl+Z", "Undo the last verdict or change of rules", undo);
