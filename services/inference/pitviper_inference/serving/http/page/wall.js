// All cameras at once, in an order that never changes.

import { byId, setChildren } from "./dom.js";
import { feed } from "./feed.js";
import { bindKeys } from "./keys.js";
import { go } from "./route.js";
import { Tile } from "./tile.js";

const USUAL_ASPECT = 5 / 4;
const TITLE_PX = 34;
const wall = byId("wall");

/** By the camera's name. */
export const tiles = new Map();

/** The number of columns that gives the widest pictures. */
function arrange() {
  const count = Math.max(1, wall.children.length);
  const widthWith = (columns) => {
    const rowHeight = wall.clientHeight / Math.ceil(count / columns);
    return Math.min(wall.clientWidth / columns, USUAL_ASPECT * (rowHeight - TITLE_PX));
  };
  const choices = Array.from({ length: count }, (_, index) => index + 1);
  const columns = choices.reduce((best, other) => (widthWith(other) > widthWith(best) ? other : best));
  wall.style.setProperty("--columns", columns);
}

feed.listen(() => {
  for (const [name, tile] of tiles) if (feed.cameras.get(name) !== tile.camera) tiles.delete(name);
  for (const [name, camera] of feed.cameras) if (!tiles.has(name)) tiles.set(name, new Tile(camera));
  const elementsWhere = (isEnlarged) =>
    [...tiles].filter(([name]) => (name === feed.enlarged) === isEnlarged).map(([, tile]) => tile.element);
  const countBefore = wall.children.length;
  setChildren(byId("enlarged"), elementsWhere(true));
  setChildren(wall, elementsWhere(false));
  if (wall.children.length !== countBefore) arrange();
  for (const tile of tiles.values()) tile.update();
});

new ResizeObserver(arrange).observe(wall);

bindKeys([..."123456789"], "1 to 9", "Enlarge that camera", (key) => {
  const name = [...tiles.keys()][key - 1];
  return name !== undefined && go({ view: "camera", name });
});
