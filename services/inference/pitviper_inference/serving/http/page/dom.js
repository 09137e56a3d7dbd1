// Building and updating elements. Whatever a user, a file or the service says goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Only a change is written, since a screen reader reads an alert out again at each writing. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Hides the element while there is nothing to say. */
export function showText(target, text) {
  setText(target, text ?? "");
  target.hidden = !text;
}

/** Leaves alone the children that are in place, so that they keep the focus and a click that has begun. */
export function setChildren(parent, wanted) {
  for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

/** Fills a <dl> from an object, without the terms that have no value. */
export function setFacts(list, facts) {
  const known = Object.entries(facts).filter(([, value]) => value);
  if (list.textContent === known.flat().join("")) return;
  list.replaceChildren(...known.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));
}

/** The second half of a double click would land on whatever has moved under the pointer since the first. */
export const onSingleClick = (action) => (event) => {
  if (event.detail <= 1) action(event);
};

/** Gives an <img> or a <video> a file, or none, and frees the one that it had. */
export function setMedia(target, blob) {
  URL.revokeObjectURL(target.src);
  if (blob) target.src = URL.createObjectURL(blob);
  else target.removeAttribute("src");
}
