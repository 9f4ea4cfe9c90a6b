// The large picture, which zooms and pans by mouse, touch and keys.
"use strict";

const LARGEST_SCALE = 8;

class Stage {
  layers = { ...ALL_OUTLINES, landmarks: true, redFree: false };
  #pointers = new Map();
  #frame = 0;

  /** `onPaint` hears the scale. */
  constructor(box, onPaint) {
    Object.assign(this, { box, onPaint, drawing: null });
    new ResizeObserver(() => this.#onResize()).observe(box);
    box.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    box.ondblclick = (event) =>
      this.isFitted ? this.zoomTo(Math.max(1, 3 * this.view.scale), this.#point(event)) : this.fit();
    box.onpointerdown = (event) => {
      box.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, this.#point(event));
    };
    box.onpointermove = (event) => this.#onMove(event);
    // Else a quick drag starts an unseen fling, and the next tap only stops it.
    box.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
    box.onpointerup = box.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
  }

  /** The last eye goes at once, so that it is never seen under the next one's name. */
  clear() {
    this.drawing = null;
    for (const canvas of $$("canvas", this.box)) canvas.width = 0;
  }

  show(picture, drawing) {
    const isNew = !this.drawing;
    Object.assign(this, { picture, drawing });
    if (isNew) this.fit();
    else this.repaint();
  }

  get isFitted() {
    return !this.drawing || this.view.scale <= fitted(this.drawing, this.box).scale;
  }

  fit() {
    if (this.drawing) this.#setView(fitted(this.drawing, this.box));
  }

  /** Fill the stage with the ring round the fovea, and some margin. */
  showMacula() {
    const { fovea_x, fovea_y, disc_diameter } = this.drawing;
    const scale = Math.min(this.box.clientWidth, this.box.clientHeight) / (3 * disc_diameter);
    const { x, y } = this.#centre;
    this.#setView({ scale, left: x - scale * fovea_x, top: y - scale * fovea_y });
  }

  zoomBy(factor, point) {
    if (this.drawing) this.zoomTo(this.view.scale * factor, point);
  }

  /** What lies at `point` stays there. */
  zoomTo(wanted, { x, y } = this.#centre) {
    if (!this.drawing) return;
    const smallest = Math.min(fitted(this.drawing, this.box).scale, 1);
    const scale = Math.max(Math.min(wanted, LARGEST_SCALE), smallest);
    const ratio = scale / this.view.scale;
    const { left, top } = this.view;
    this.#setView({ scale, left: x - ratio * (x - left), top: y - ratio * (y - top) });
  }

  pan(x, y) {
    if (!this.drawing) return;
    this.#setView({ ...this.view, left: this.view.left + x, top: this.view.top + y });
  }

  repaint() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      if (!this.drawing || !this.box.clientWidth) return;
      paint(this.box, this.picture, this.drawing, this.view, this.layers);
      this.onPaint(this.view.scale);
    });
  }

  get #centre() {
    return { x: this.box.clientWidth / 2, y: this.box.clientHeight / 2 };
  }

  #point({ clientX, clientY }) {
    const { left, top } = this.box.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  #setView({ scale, left, top }) {
    const held = (start, spare) => (spare > 0 ? spare / 2 : Math.min(Math.max(start, spare), 0));
    this.last = { centre: this.#centre, wasFitted: scale === fitted(this.drawing, this.box).scale };
    this.view = {
      scale,
      left: held(left, this.box.clientWidth - scale * this.drawing.width),
      top: held(top, this.box.clientHeight - scale * this.drawing.height),
    };
    this.repaint();
  }

  /** When a tablet turns, the zoom stays, and what was in the middle stays there. */
  #onResize() {
    if (!this.drawing || !this.box.clientWidth) return;
    const { centre, wasFitted } = this.last;
    if (wasFitted) this.fit();
    else this.pan(this.#centre.x - centre.x, this.#centre.y - centre.y);
  }

  #onWheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A pinch on a touchpad arrives as small steps of the wheel, with Ctrl.
    this.zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), this.#point(event));
  }

  #onMove(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const now = this.#point(event);
    const other = [...this.#pointers.values()].find((point) => point !== before);
    this.#pointers.set(event.pointerId, now);
    if (!other) return this.pan(now.x - before.x, now.y - before.y);
    const reach = ({ x, y }) => Math.max(Math.hypot(x - other.x, y - other.y), 1);
    const middle = { x: (before.x + other.x) / 2, y: (before.y + other.y) / 2 };
    this.zoomBy(reach(now) / reach(before), middle);
    this.pan((now.x - before.x) / 2, (now.y - before.y) / 2);
  }
}
