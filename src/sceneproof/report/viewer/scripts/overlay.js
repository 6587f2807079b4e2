// Measurements, names and axes, drawn flat over the view so that nothing hides them.

const AXIS_COLORS = [[214, 40, 40], [20, 140, 70], [25, 105, 220]];
const BOX_EDGES = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((a) => [1, 2, 4].filter((bit) => !(a & bit)).map((bit) => [a, a | bit]));
const TAG_HEIGHT = 21;

const css = (color) => `rgb(${color.join(" ")})`;

class Overlay {
  constructor(canvas, camera) {
    this.canvas = canvas;
    this.camera = camera;
    this.pen = canvas.getContext("2d");
  }

  draw(stage, width, height) {
    const { canvas, pen } = this, ratio = devicePixelRatio;
    Object.assign(this, { width, height, taken: [] });
    Object.assign(canvas, { width: width * ratio, height: height * ratio });
    pen.scale(ratio, ratio);
    Object.assign(pen, { font: "600 13px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", lineCap: "round" });
    this.axes();
    if (!stage.stop) return;
    // A measurement holds at its own moment alone. A zone is always there.
    const marks = stage.stop.marks.filter(({ kind }) => stage.atStop || kind === "box");
    const tags = marks.map((mark) => [this.mark(mark), mark]);
    for (const [at, { label, color }] of tags) if (at && label) this.tag(at, label, color);
    let left = 8;
    for (const { label, color } of stage.stop.highlights) {
      const wide = this.widthOf(label);
      if (left + wide < width - 80) this.plate(width - left - wide, height - TAG_HEIGHT - 8, label, color);
      left += wide + 5;
    }
  }

  local(point) {
    return new THREE.Vector3(...point).applyMatrix4(this.camera.matrixWorldInverse);
  }

  flat(local) {
    const { x, y } = local.clone().applyMatrix4(this.camera.projectionMatrix);
    return [(x + 1) / 2 * this.width, (1 - y) / 2 * this.height];
  }

  // Null behind the camera.
  pixel(point) {
    const local = this.local(point);
    return -local.z > this.camera.near ? this.flat(local) : null;
  }

  ends(from, to) {
    const [a, b] = [this.local(from), this.local(to)], near = -this.camera.near;
    if (a.z > near && b.z > near) return null;
    const cut = a.clone().lerp(b, (near - a.z) / (b.z - a.z));
    return [this.flat(a.z > near ? cut : a), this.flat(b.z > near ? cut : b)];
  }

  stroke(color, weight, trace) {
    const { pen } = this;
    pen.beginPath();
    trace();
    for (const [strokeStyle, lineWidth] of [["#fffb", weight + 2.5], [css(color), weight]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).stroke();
    }
  }

  lines(color, weight, pairs) {
    this.stroke(color, weight, () => pairs.forEach(([a, b]) => { this.pen.moveTo(...a); this.pen.lineTo(...b); }));
  }

  // Gives the place for its label.
  mark({ kind, points, color }) {
    if (kind === "box") {
      const corner = (number) => [2, 1, 0].map((bit, axis) => points[(number >> bit) & 1][axis]);
      this.lines(color, 1.5, BOX_EDGES.map(([a, b]) => this.ends(corner(a), corner(b))).filter(Boolean));
      return null;
    }
    const ends = this.ends(points[0], points.at(-1));
    if (!ends) return null;
    const [a, b] = ends, length = Math.hypot(b[0] - a[0], b[1] - a[1]);
    const middle = [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
    if (length < 6) {
      if (kind === "arrow") return null;
      this.stroke(color, 2, () => this.pen.arc(...middle, 11, 0, 2 * Math.PI));
      return middle;
    }
    const [x, y] = [(b[0] - a[0]) / length, (b[1] - a[1]) / length];
    const beside = ([u, v], along, across) => [u + along * x - across * y, v + along * y + across * x];
    const tips = kind === "arrow"
      ? [[b, beside(b, -9, 5)], [b, beside(b, -9, -5)]]
      : ends.map((end) => [beside(end, 0, 6), beside(end, 0, -6)]);
    this.lines(color, 2.2, [ends, ...tips]);
    return middle;
  }

  widthOf(text) {
    return this.pen.measureText(text).width + 14;
  }

  tag([x, y], text, color) {
    if (x < 0 || y < 0 || x > this.width || y > this.height) return;
    const wide = this.widthOf(text), left = Math.min(Math.max(x - wide / 2, 4), this.width - wide - 4);
    const tops = [-46, 26, -72, 52].map((offset) => y + offset);
    const top = tops.find((each) => each > 2 && each + TAG_HEIGHT < this.height && this.taken.every(
      ([u, v, w]) => u > left + wide || u + w < left || Math.abs(v - each) > TAG_HEIGHT,
    )) ?? tops[0];
    this.lines(color, 1, [[[x, y], [x, top + TAG_HEIGHT / 2]]]);
    this.plate(left, top, text, color);
  }

  plate(left, top, text, color) {
    const { pen } = this, wide = this.widthOf(text);
    pen.beginPath();
    pen.roundRect(left, top, wide, TAG_HEIGHT, 5);
    Object.assign(pen, { fillStyle: css(color) }).fill();
    Object.assign(pen, { fillStyle: "#fff" }).fillText(text, left + wide / 2, top + TAG_HEIGHT / 2 + 1);
    this.taken.push([left, top, wide]);
  }

  axes() {
    const hub = [44, this.height - 44];
    AXIS_COLORS.forEach((color, axis) => {
      const { x, y } = new THREE.Vector3().setComponent(axis, 1).transformDirection(this.camera.matrixWorldInverse);
      const length = Math.hypot(x, y), at = (reach) => [hub[0] + reach * x, hub[1] - reach * y];
      if (length < 0.15) return;
      this.lines(color, 2, [[hub, at(24)]]);
      Object.assign(this.pen, { fillStyle: css(color) }).fillText("XYZ"[axis], ...at(24 + 10 / length));
    });
  }
}
