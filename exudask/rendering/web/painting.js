// Painting a photograph, and its outlines on a canvas above it. No pixel is ever read back, which
// a page on disk may not do.
"use strict";

const REACH = 1.5; // How far, in its own pixels, a lesion may reach beyond its simplified border.
const GREEN_LUMINANCE = 0.59; // Of the canvas's blend modes.
// Layers differ in line as well as in colour, from the bottom one up. A ring is a pair: how much
// farther than usual it stands off its lesion, and its width, in screen pixels.
const LAYERS = {
  truth: { rings: [[2, 2.5]] },
  soft_exudates: { rings: [[3, 1], [0, 1]] },
  haemorrhages: { rings: [[0, 2]], dashed: true },
  microaneurysms: { boxed: true },
  exudates: { rings: [[0, 1.25]] },
};
const ALL_OUTLINES = Object.fromEntries(["outlines", ...Object.keys(LAYERS)].map((name) => [name, true]));
const scratch = document.createElement("canvas");

/** The view that shows all of a photograph: a pixel at x lies at `left + scale * x`. */
function fitted(drawing, box) {
  const scale = Math.min(box.clientWidth / drawing.width, box.clientHeight / drawing.height);
  const left = (box.clientWidth - scale * drawing.width) / 2;
  return { scale, left, top: (box.clientHeight - scale * drawing.height) / 2 };
}

/** Paint in a `.picture` element. `layers` says which of the outlines and views are on. */
function paint(box, picture, drawing, view, layers) {
  const [photo, outlines] = $$("canvas", box).map((canvas) => blankContext(canvas, box, view));
  photo.imageSmoothingQuality = view.scale < 1 ? "medium" : "high";
  // On a half-transparent edge, the red-free view would leave a green line.
  photo.fillRect(-drawing.width, -drawing.height, 3 * drawing.width, 3 * drawing.height);
  photo.drawImage(picture, 0, 0, drawing.width, drawing.height);
  if (layers.redFree) keepGreen(photo, drawing);

  outlines.translate(0.5, 0.5); // To pixels' centres.
  if (layers.landmarks) paintLandmarks(outlines, drawing, 1 / view.scale);
  for (const name of Object.keys(LAYERS)) {
    if (layers.outlines && layers[name] && drawing.layers[name]) {
      paintLayer(outlines, box, view, name, (drawing.shapes[name] ??= shapesOf(drawing.layers[name])));
    }
  }
}

/** A legend is painted as its layer is, so that the two cannot differ. */
function paintKey(canvas) {
  const [box, view] = [{ clientWidth: 24, clientHeight: 24 }, { scale: 1, left: 0, top: 0 }];
  const lesion = shapesOf(LAYERS[canvas.dataset.key].boxed ? "M11 11l1 1z" : "M10 10l3 0 0 3 -3 0z");
  paintLayer(blankContext(canvas, box, view), box, view, canvas.dataset.key, lesion);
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
  context.strokeStyle = REPORT.colours.landmarks;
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

/** The path of `svg_path`, and the corners of the box round each of its parts. */
function shapesOf(text) {
  const boxOf = (part) => {
    const steps = part.slice(1).split(/[l ]/).map(Number);
    const box = [Infinity, Infinity, -Infinity, -Infinity];
    const at = [0, 0];
    steps.forEach((step, n) => {
      const axis = n % 2;
      at[axis] += step;
      [box[axis], box[axis + 2]] = [Math.min(box[axis], at[axis]), Math.max(box[axis + 2], at[axis])];
    });
    return box;
  };
  return { path: new Path2D(text), boxes: text.split("z").slice(0, -1).map(boxOf) };
}

/** Each lesion is painted swollen, and then rubbed out but for a rim. So at any zoom the outline
 * stands a few screen pixels off it, and never covers a neighbour of its kind. */
function paintLayer(target, box, view, name, { path, boxes }) {
  const { rings, dashed, boxed } = LAYERS[name];
  const context = blankContext(scratch, box, view);
  context.translate(0.5, 0.5);
  context.lineJoin = context.lineCap = "round";
  context.strokeStyle = context.fillStyle = REPORT.colours[name];
  const gap = Math.min(1.25 + view.scale, 2.5);
  const swell = (pixels, mode) => {
    const by = REACH + (gap + pixels) / view.scale;
    context.globalCompositeOperation = mode;
    if (boxed) {
      for (const [left, top, right, bottom] of boxes) {
        context.fillRect(left - by, top - by, right - left + 2 * by, bottom - top + 2 * by);
      }
    } else {
      context.lineWidth = 2 * by;
      context.stroke(path);
      if (mode === "destination-out") context.fill(path, "evenodd");
    }
  };
  for (const [farther, width] of rings ?? [[1.5, 1.25]]) {
    swell(farther + width, "source-over");
    swell(farther, "destination-out");
  }
  if (dashed) chequer(context);
  target.save();
  target.resetTransform();
  target.drawImage(scratch, 0, 0);
  target.restore();
}

/** Dashes along a path would not show round a small lesion. These are fixed to the screen. */
function chequer(context) {
  const side = Math.round(4 * devicePixelRatio);
  const tile = new OffscreenCanvas(2 * side, 2 * side).getContext("2d");
  for (const corner of [0, side]) tile.fillRect(corner, corner, side, side);
  context.resetTransform();
  context.globalCompositeOperation = "source-atop";
  context.fillStyle = context.createPattern(tile.canvas, "repeat");
  context.fillRect(0, 0, scratch.width, scratch.height);
}
