// Loading pictures and outlines. The last few are kept, so the next eye can be fetched beforehand.
"use strict";

const DRAWINGS = new Map(); // Each photograph's script adds its own.
const MOST_KEPT = 24;
const loads = new Map();

function loadOnce(key, start) {
  const load = loads.get(key) ?? start();
  loads.delete(key);
  loads.set(key, load);
  load.catch(() => loads.delete(key));
  if (loads.size > MOST_KEPT) loads.delete(loads.keys().next().value);
  return load;
}

/** A script, since a page on disk cannot fetch. A blind reader gets another after marking. */
function loadDrawing(row) {
  return loadOnce(`${row.photo_id} ${row.outcome}`, async () => {
    const script = element("script", "");
    await new Promise((onload, onerror) => {
      document.head.append(Object.assign(script, { src: `${fileOf(row, ".js")}?${row.outcome}`, onload, onerror }));
    }).finally(() => script.remove());
    const drawing = { ...DRAWINGS.get(row.photo_id), shapes: {} };
    DRAWINGS.delete(row.photo_id);
    return drawing;
  });
}

function loadPicture(row, ending) {
  const src = fileOf(row, ending);
  const start = (resolve, onerror) => Object.assign(new Image(), { onload: ({ target }) => resolve(target), onerror, src });
  return loadOnce(src, () => new Promise(start));
}

const loadEye = (row, ending = ".jpg") => Promise.all([loadPicture(row, ending), loadDrawing(row)]);

/** Paint a whole photograph in a `.picture` element, unless the reader has moved on. */
async function paintWhole(box, row, ending, layers) {
  const [picture, drawing] = await loadEye(row, ending).catch(() => []);
  if (picture && box.clientWidth) paint(box, picture, drawing, fitted(drawing, box), layers);
}
