// The enlarged camera's sensitivity, and the pause that ends its alarms.

import { byId, setText } from "./dom.js";
import { feed } from "./feed.js";
import { rulesOf, setValues } from "./rules.js";

const [sensitivity, join] = [byId("sensitivity"), byId("join")];
const percent = (share) => `${Math.round(100 * share)}%`;
let shown = null;
/** The fields are left alone while a change is on its way, or the first of two quick steps would undo the second. */
let saving = 0;
/** The camera whose pause is half typed. The rest of the digits must not be added to another number. */
let typingFor = null;

function show(rules) {
  const isNew = (key) => !shown || shown.source !== rules?.source || shown[key] !== rules[key];
  sensitivity.disabled = join.disabled = byId("reset-rules").disabled = !rules;
  if (rules && isNew("sensitivity")) {
    sensitivity.value = rules.sensitivity;
    setText(byId("sensitivity-value"), percent(rules.sensitivity));
  }
  if (rules && isNew("join_s") && typingFor !== rules.source) join.value = rules.join_s;
  shown = rules;
}

/** Afterwards the fields show what the service has, also if it refused. */
async function save(text, values) {
  saving++;
  await setValues(text, shown.source, values);
  if (--saving) return;
  shown = null;
  show(rulesOf(feed.enlarged));
}

sensitivity.oninput = () => setText(byId("sensitivity-value"), percent(sensitivity.value));
sensitivity.onchange = () =>
  save(`The sensitivity of ${shown.source} is ${percent(sensitivity.value)}.`, {
    sensitivity: sensitivity.valueAsNumber,
  });
join.oninput = () => (typingFor = shown.source);
join.onblur = () => (typingFor = null);
join.onchange = () => {
  if (!join.reportValidity()) return;
  typingFor = null;
  save(`An alarm of ${shown.source} ends after ${join.valueAsNumber} s without a drone.`, {
    join_s: join.valueAsNumber,
  });
};
byId("reset-rules").onclick = () =>
  save(`The sensitivity and the pause of ${shown.source} are reset.`, { sensitivity: null, join_s: null });

feed.listen(() => saving || show(rulesOf(feed.enlarged)));
