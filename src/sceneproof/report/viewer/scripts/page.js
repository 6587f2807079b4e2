// Ties the view to the page. Whatever came from the scene is only ever set as text.

const MOST_PINS = 24, PIN_SPACING = 24;
const byId = (id) => document.getElementById(id);

class Page {
  constructor(renderer, model) {
    Object.assign(this, { model, number: 0, playing: false, pins: [] });
    this.stage = new Stage(model);
    this.view = new View(renderer, this.stage, byId("lines"), () => this.placePins());
    this.plots = [...document.querySelectorAll(".plot > svg")];
    this.wireFindings();
    this.wireView();
    if (byId("time")) this.wireClock();
    if (byId("joints")) this.wireJoints();
    this.setTime(0);
    const followLink = () => /^#finding-\d+$/.test(location.hash) && this.choose(Number(location.hash.slice(9)));
    addEventListener("hashchange", followLink);
    followLink();
  }

  wireFindings() {
    for (const entry of document.querySelectorAll("[data-stop]")) {
      const number = Number(entry.dataset.stop);
      entry.addEventListener("click", (event) => {
        const { target } = event;
        if (target.closest("[data-stop]") !== entry || target.closest("a, summary, .plot")) return;
        const asked = target.closest(".fly, img");
        if (!asked && !getSelection().isCollapsed) return;
        this.choose(number);
        if (asked && !this.isBeside) byId("view").scrollIntoView({ block: "nearest" });
      });
      if (entry.tagName !== "LI" && this.pins.length < MOST_PINS) {
        const pin = Object.assign(document.createElement("button"), { type: "button", textContent: number });
        pin.title = this.model.stops[number - 1].title;
        pin.addEventListener("click", () => this.visit(number));
        this.pins.push([byId("pins").appendChild(pin), this.model.stops[number - 1]]);
      }
    }
  }

  wireView() {
    const count = this.model.stops.length, canvas = byId("solid");
    byId("earlier").hidden = byId("later").hidden = !count;
    byId("earlier").addEventListener("click", () => this.visit(this.number > 1 ? this.number - 1 : count));
    byId("later").addEventListener("click", () => this.visit(this.number % count + 1));
    byId("home").addEventListener("click", () => this.choose(0));
    byId("xray").addEventListener("click", () => {
      this.stage.setXray(!this.stage.xray.value);
      byId("xray").setAttribute("aria-pressed", this.stage.xray.value);
      this.view.redraw();
    });
    let pressed = [0, 0];
    canvas.addEventListener("pointerdown", (event) => { pressed = [event.offsetX, event.offsetY]; });
    canvas.addEventListener("click", ({ offsetX: x, offsetY: y }) => {
      if (Math.hypot(x - pressed[0], y - pressed[1]) > 4) return;
      const row = this.view.rowAt(x, y);
      byId("picked").textContent = row < 0 ? "" : this.stage.nameOf(row);
    });
  }

  wireJoints() {
    const { stage } = this, toggle = byId("colliders");
    const repose = (change) => {
      change(stage.bodies);
      stage.leftPose = true;
      this.scrub(stage.bodies.animated ? 0 : stage.time);
    };
    this.sliders = new Sliders(byId("sliders"), stage.bodies, (number, value) => repose(({ given }) => given.set(number, value)));
    byId("rest").addEventListener("click", () => repose((bodies) => bodies.goTo(null)));
    byId("rest").hidden = !stage.bodies.joints.length;
    toggle.hidden = !this.model.colliders.length;
    toggle.addEventListener("click", () => {
      stage.setColliders(!stage.showsColliders);
      toggle.setAttribute("aria-pressed", stage.showsColliders);
      this.view.redraw();
    });
  }

  wireClock() {
    const slider = byId("time"), { frame } = this.model.clock;
    slider.addEventListener("input", () => this.scrub(slider.valueAsNumber));
    slider.addEventListener("keydown", (event) => {
      const at = this.stage.time / frame;
      const next = { ArrowLeft: Math.ceil(at - 1e-6) - 1, ArrowRight: Math.floor(at + 1e-6) + 1 }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      this.scrub(next * frame);
    });
    byId("play").addEventListener("click", () => this.play(!this.playing));
    for (const plot of this.plots) {
      const follow = (event) => {
        if (event.type === "pointermove" && !(event.buttons & 1)) return;
        const number = Number(plot.closest("[data-stop]")?.dataset.stop ?? this.number);
        if (number !== this.number) this.choose(number);
        const { left, width } = plot.getBoundingClientRect(), [start, end] = intervalOf(plot);
        this.scrub(start + Math.min(Math.max((event.clientX - left) / width, 0), 1) * (end - start));
      };
      for (const kind of ["pointerdown", "pointermove"]) plot.addEventListener(kind, follow);
    }
  }

  get isBeside() {
    return getComputedStyle(document.querySelector(".viewer")).position === "sticky";
  }

  // Findings count from 1, and 0 is the whole scene.
  choose(number) {
    const stop = this.model.stops[number - 1] ?? null, link = byId("showing");
    this.number = stop ? number : 0;
    document.querySelector(".chosen")?.classList.remove("chosen");
    byId(`finding-${number}`)?.classList.add("chosen");
    byId("picked").textContent = "";
    link.textContent = stop ? `${number} · ${stop.title}` : "The scene";
    if (stop) link.href = `#finding-${number}`;
    else link.removeAttribute("href");
    const simulated = this.stage.bodies.simulation !== null;
    this.stage.mark(stop);
    if (stop) this.scrub(stop.time);
    else if (simulated) this.scrub(0);
    this.view.fly(...(stop ? [stop.eye, stop.target].map((each) => new THREE.Vector3(...each)) : this.view.home()));
  }

  // From the view's side, so the text follows.
  visit(number) {
    this.choose(number);
    if (!this.isBeside) return;
    const entry = byId(`finding-${number}`);
    entry.closest("details")?.setAttribute("open", "");
    entry.scrollIntoView({ block: "nearest" });
  }

  scrub(time) {
    this.play(false);
    this.setTime(Math.min(Math.max(time, 0), this.stage.duration));
  }

  play(on) {
    if (!byId("play")) return;
    this.playing = on;
    byId("play").textContent = on ? "Pause" : "Play";
    cancelAnimationFrame(this.tick);
    const start = performance.now() - 1000 * this.stage.time;
    const advance = () => {
      this.setTime((performance.now() - start) / 1000 % this.stage.duration);
      this.tick = requestAnimationFrame(advance);
    };
    if (on) advance();
  }

  setTime(time) {
    this.stage.setTime(time);
    this.view.redraw();
    this.sliders?.show(time);
    if (!byId("time")) return;
    const { start, rate } = this.model.clock, { duration, bodies } = this.stage;
    byId("player").hidden = !duration;
    Object.assign(byId("time"), { max: duration, value: time });
    const source = bodies.simulation ? "simulated" : `code ${Number((start + time * rate).toFixed(1))}`;
    byId("clock").textContent = `${time.toFixed(3)} s · ${source}`;
    for (const plot of this.plots) {
      const [first, last] = intervalOf(plot), share = (time - first) / (last - first), line = plot.querySelector(".now");
      for (const end of ["x1", "x2"]) line.setAttribute(end, `${100 * share}%`);
      line.setAttribute("visibility", share >= 0 && share <= 1 && plot.closest(".chosen") ? "visible" : "hidden");
    }
  }

  placePins() {
    const placed = [];
    for (const [pin, stop] of this.pins) {
      const at = this.number || this.stage.bodies.given.size ? null : this.view.overlay.pixel(stop.place);
      pin.hidden = !at;
      if (!at) continue;
      while (placed.some(([x, y]) => Math.hypot(x - at[0], y - at[1]) < PIN_SPACING)) at[0] += PIN_SPACING / 4;
      placed.push(at);
      Object.assign(pin.style, { left: `${at[0]}px`, top: `${at[1]}px` });
    }
  }

  // For tests and scripts: where the camera and a gprim are now, in world metres.
  get eye() {
    return this.inWorld(this.view.camera.position);
  }

  boxOf(name) {
    const { stage } = this, box = new THREE.Box3();
    for (let row = 0; row < stage.count; row++) {
      if (stage.nameOf(row) === name && stage.isDrawn(row)) box.union(stage.boxOf(row));
    }
    return box.isEmpty() ? null : [this.inWorld(box.min), this.inWorld(box.max)];
  }

  inWorld(point) {
    return point.toArray().map((value, axis) => value + this.model.origin[axis]);
  }
}

function intervalOf(plot) {
  return [Number(plot.dataset.start), Number(plot.dataset.end)];
}

async function start() {
  const canvas = byId("solid"), root = document.documentElement;
  // Asked first, since three.js would complain on the console.
  const context = canvas.getContext("webgl2", { antialias: true, alpha: false });
  if (!context) {
    byId("excuse").textContent = "The 3D view needs WebGL 2, which this browser does not offer. Everything else is here.";
    return;
  }
  try {
    root.classList.add("live");
    const model = await unpack(byId("model").textContent);
    window.sceneproof = new Page(new THREE.WebGLRenderer({ canvas, context }), model);
  } catch (error) {
    root.classList.remove("live");
    byId("excuse").textContent = `The 3D view could not start (${error.message}). Everything else is here.`;
  }
}

start();
