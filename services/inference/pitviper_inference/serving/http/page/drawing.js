// A frame with its zones, trails and boxes. Marks are drawn at the screen's resolution, so they stay thin and sharp.

const colourOf = (label) => (label === "drone" ? "#ff9626" : "#56b4e9");

export const nameOf = ({ label, track_id }) => (track_id ? `${label} ${track_id}` : label);

export async function pictureOf(answer) {
  const picture = new Image();
  picture.src = `data:image/jpeg;base64,${answer.jpeg}`;
  await picture.decode();
  return picture;
}

export function draw(canvas, picture, answer, zones) {
  const room = canvas.parentElement;
  const scale = Math.min(room.clientWidth / picture.width, room.clientHeight / picture.height);
  const [width, height] = [picture.width * scale, picture.height * scale];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.drawImage(picture, 0, 0, width, height);
  Object.assign(pen, { lineWidth: 1.5, lineJoin: "round", font: "600 13px system-ui, sans-serif" });

  for (const { points } of zones) {
    const [x0, y0, x1, y1] = points;
    const corners = points.length === 4 ? [x0, y0, x1, y0, x1, y1, x0, y1] : points;
    pen.beginPath();
    for (let at = 0; at < corners.length; at += 2) pen.lineTo(corners[at] * width, corners[at + 1] * height);
    pen.closePath();
    Object.assign(pen, { fillStyle: "#f0565c30", strokeStyle: "#f0565c" });
    pen.fill();
    pen.stroke();
  }
  answer.detections.forEach((detection, index) => {
    pen.strokeStyle = pen.fillStyle = colourOf(detection.label);
    const [x0, y0, x1, y1] = detection.box_xyxy.map((value) => value * scale);
    drawTrail(pen, (answer.trails[index] ?? []).map(([x, y]) => [x * scale, y * scale]), [x0, y0, x1 - x0, y1 - y0]);
    pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
    const caption = `${nameOf(detection)} · ${detection.score.toFixed(2)}`;
    const left = Math.max(0, Math.min(x0, width - pen.measureText(caption).width - 8));
    const top = y0 > 22 ? y0 - 20 : y1 + 2;
    pen.fillRect(left, top, pen.measureText(caption).width + 8, 18);
    pen.fillStyle = "#000";
    pen.fillText(caption, left + 4, top + 13.5);
  });
}

// The trail fades towards its past, and stays out of the box, where it would hide a target of a few pixels.
function drawTrail(pen, points, box) {
  pen.save();
  pen.beginPath();
  pen.rect(0, 0, pen.canvas.width / devicePixelRatio, pen.canvas.height / devicePixelRatio);
  pen.rect(...box);
  pen.clip("evenodd");
  pen.lineWidth = 2;
  for (let at = 1; at < points.length; at++) {
    pen.globalAlpha = 0.2 + (0.8 * at) / points.length;
    pen.beginPath();
    pen.moveTo(...points[at - 1]);
    pen.lineTo(...points[at]);
    pen.stroke();
  }
  pen.restore();
}
