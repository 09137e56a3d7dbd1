// Where the targets' captions go, so that none covers another caption or a target. Boxes are [x0, y0, x1, y1].

const GAP_PX = 2;

export const overlap = (one, other) => one[0] < other[2] && other[0] < one[2] && one[1] < other[3] && other[1] < one[3];

function placesAround([x0, y0, x1, y1], [width, height], [roomWidth, roomHeight]) {
  const [above, below] = [y0 - height - GAP_PX, y1 + GAP_PX];
  const corners = [
    [x0, above],
    [x0, below],
    [x1 + GAP_PX, y0],
    [x0 - width - GAP_PX, y0],
    [x1 - width, above],
    [x1 - width, below],
  ];
  return corners.map(([x, y]) => {
    const left = Math.max(0, Math.min(x, roomWidth - width));
    const top = Math.max(0, Math.min(y, roomHeight - height));
    return [left, top, left + width, top + height];
  });
}

/** A box for each caption, or null where there is no room for it. Earlier captions choose first. */
export function placeCaptions(boxes, sizesWh, roomWh) {
  const taken = [...boxes];
  return boxes.map((box, index) => {
    const free = placesAround(box, sizesWh[index], roomWh).find(
      (place) => !taken.some((other) => overlap(place, other)),
    );
    if (free) taken.push(free);
    return free ?? null;
  });
}
