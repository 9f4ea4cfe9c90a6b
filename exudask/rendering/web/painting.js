// Painting a photograph and its outlines on three canvases. No pixel is ever read back, which a
// page on disk may not do.
"use strict";

const DRAWINGS = new Map(); // Each photograph's script adds its own.
const styles = getComputedStyle(document.documentElement);
const colourOf = (layer) => styles.getPropertyValue(`--${layer}`);
const REACH = 1.5; // How far, in its own pixels, a lesion may reach beyond its simplified border.
const GREEN_LUMINANCE = 0.59; // Of the canvas's blend modes.

async function loadDrawing(row) {
  const id = column.photo_id[row];
  if (!DRAWINGS.has(id)) {
    await new Promise((onload, onerror) => {
      const src = fileOf(row, ".js");
      document.head.append(Object.assign(element("script", ""), { src, onload, onerror }));
    });
  }
  const drawing = DRAWINGS.get(id);
  drawing.paths ??= { exudates: new Path2D(drawing.exudates), truth: new Path2D(drawing.truth) };
  return drawing;
}

function loadPicture(row, extension) {
  return new Promise((resolve, onerror) => {
    const onload = (event) => resolve(event.target);
    Object.assign(new Image(), { onload, onerror, src: fileOf(row, extension) });
  });
}

/** The view that shows all of a photograph: a pixel at x lies at `left + scale * x`. */
function fitted(drawing, box) {
  const scale = Math.min(box.clientWidth / drawing.width, box.clientHeight / drawing.height);
  const left = (box.clientWidth - scale * drawing.width) / 2;
  return { scale, left, top: (box.clientHeight - scale * drawing.height) / 2 };
}

/** Paint in a `.picture` element. `layers` says which of the outlines and views are on. */
function paint(box, picture, drawing, view, layers) {
  const [photo, truth, found] = $$("canvas", box).map((canvas) => blankContext(canvas, box, view));
  photo.imageSmoothingQuality = view.scale < 1 ? "medium" : "high";
  photo.drawImage(picture, 0, 0, drawing.width, drawing.height);
  if (layers.redFree) keepGreen(photo, drawing);

  for (const context of [truth, found]) context.translate(0.5, 0.5); // To pixels' centres.
  const dot = 1 / view.scale;
  const gap = Math.min(1.25 + view.scale, 2.5);
  if (layers.landmarks) paintLandmarks(found, drawing, dot);
  if (layers.exudates) {
    paintOutlines(found, drawing.paths.exudates, colourOf("exudates"), { gap, width: 1.25, dot });
  }
  if (layers.truth) {
    paintOutlines(truth, drawing.paths.truth, colourOf("truth"), { gap: gap + 2, width: 1.75, dot });
  }
}

function blankContext(canvas, box, { scale, left, top }) {
  const density = devicePixelRatio;
  canvas.width = Math.round(box.clientWidth * density);
  canvas.height = Math.round(box.clientHeight * density);
  const context = canvas.getContext("2d");
  context.scale(density, density);
  context.transform(scale, 0, 0, scale, left, top);
  return context;
}

/** The green channel as grey, by blend modes, since not every browser has canvas filters. */
function keepGreen(context, { width, height, green_gain }) {
  for (const [mode, colour] of [["multiply", "#0f0"], ["saturation", "#000"]]) {
    context.globalCompositeOperation = mode;
    context.fillStyle = colour;
    context.fillRect(0, 0, width, height);
  }
  context.resetTransform();
  context.globalCompositeOperation = "lighter";
  for (let gain = green_gain / GREEN_LUMINANCE; gain > 1; gain /= 2) {
    context.globalAlpha = Math.min(gain - 1, 1);
    context.drawImage(context.canvas, 0, 0);
  }
}

/** `dot` is the size of a screen pixel in the photograph's pixels. */
function paintLandmarks(context, { disc_x, disc_y, disc_diameter, fovea_x, fovea_y }, dot) {
  const ring = (x, y, radius, dashes) => {
    context.setLineDash(dashes.map((length) => length * dot));
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.stroke();
    context.setLineDash([]);
  };
  context.strokeStyle = colourOf("landmarks");
  context.lineWidth = 1.25 * dot;
  if (disc_x !== null) ring(disc_x, disc_y, disc_diameter / 2, []);
  if (fovea_x === null) return;
  ring(fovea_x, fovea_y, disc_diameter, [6, 7]);
  context.beginPath();
  for (const [x, y] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    context.moveTo(fovea_x + 4 * dot * x, fovea_y + 4 * dot * y);
    context.lineTo(fovea_x + 10 * dot * x, fovea_y + 10 * dot * y);
  }
  context.stroke();
}

/** Each lesion is painted swollen, and then rubbed out but for a rim. So at any zoom the outline
 * stands `gap` screen pixels off it, and never covers a neighbour. */
function paintOutlines(context, path, colour, { gap, width, dot }) {
  context.lineJoin = context.lineCap = "round";
  context.strokeStyle = colour;
  context.lineWidth = 2 * (REACH + (gap + width) * dot);
  context.stroke(path);
  context.globalCompositeOperation = "destination-out";
  context.lineWidth = 2 * (REACH + gap * dot);
  context.stroke(path);
  context.fill(path, "evenodd");
}
