// The camera on a stage. A frame is drawn only when something has changed.

const BACKDROP = 0xdfe3e8;
// The pictures' shape and field of view, all of which the view holds whatever its own shape.
const PICTURE_ASPECT = 1.6, PICTURE_SLOPE = Math.tan(Math.PI / 12);
const FLIGHT_MS = 700;

class View {
  constructor(renderer, stage, lines, onFrame) {
    const { model } = stage;
    Object.assign(this, { renderer, stage, onFrame, flight: null, waiting: false });
    this.bounds = new THREE.Box3(...model.bounds.map((corner) => new THREE.Vector3(...corner)));
    this.camera = new THREE.PerspectiveCamera();
    this.camera.up.set(0, 0, 0).setComponent(model.up, 1);
    this.controls = new THREE.OrbitControls(this.camera, renderer.domElement);
    this.controls.zoomToCursor = true;
    this.controls.listenToKeyEvents(renderer.domElement);
    this.controls.addEventListener("change", () => this.redraw());
    this.controls.addEventListener("start", () => { this.flight = null; });
    this.overlay = new Overlay(lines, this.camera);
    this.pickTarget = new THREE.WebGLRenderTarget(1, 1);
    renderer.sortObjects = false;
    renderer.setClearColor(BACKDROP);
    renderer.domElement.addEventListener("webglcontextrestored", () => {
      renderer.setClearColor(BACKDROP);
      this.redraw();
    });
    this.resize();
    this.moveTo(...this.home());
    new ResizeObserver(() => this.resize()).observe(renderer.domElement);
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.renderer.domElement;
    if (!width || !height) return;
    Object.assign(this, { width, height });
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.setSize(width, height, false);
    this.camera.aspect = width / height;
    // A picture has margins, which a tall view can do without.
    const slope = PICTURE_SLOPE * Math.max(1, 0.8 * PICTURE_ASPECT / this.camera.aspect);
    this.camera.fov = 2 * Math.atan(slope) * 180 / Math.PI;
    this.redraw();
  }

  // The eye and the target that hold the whole scene.
  home() {
    const { home, side } = this.stage.model, corners = home.map((corner) => new THREE.Vector3(...corner));
    const target = new THREE.Box3().setFromPoints(corners).getCenter(new THREE.Vector3());
    const back = new THREE.Vector3(...side).normalize();
    const right = this.camera.up.clone().cross(back).normalize(), up = back.clone().cross(right);
    const slope = 0.95 * Math.tan(this.camera.fov * Math.PI / 360);
    const distance = Math.max(...corners.map((corner) => {
      const offset = corner.sub(target);
      return offset.dot(back) + Math.max(Math.abs(offset.dot(right)) / this.camera.aspect, Math.abs(offset.dot(up))) / slope;
    }));
    return [target.clone().addScaledVector(back, distance || 1), target];
  }

  moveTo(eye, target) {
    this.camera.position.copy(eye);
    this.controls.target.copy(target);
    this.controls.update();
    this.redraw();
  }

  // Round the target and not through it, and by ratios of distance, so that any change of scale is even.
  fly(eye, target) {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return this.moveTo(eye, target);
    const origin = this.controls.target.clone(), from = this.camera.position.clone().sub(origin), to = eye.clone().sub(target);
    const turn = new THREE.Quaternion().setFromUnitVectors(from.clone().normalize(), to.clone().normalize());
    const growth = to.length() / from.length(), start = performance.now();
    this.flight = () => {
      const gone = Math.min((performance.now() - start) / FLIGHT_MS, 1), share = gone * gone * (3 - 2 * gone);
      const along = Math.abs(growth - 1) < 1e-3 ? share : (growth ** share - 1) / (growth - 1);
      const aim = origin.clone().lerp(target, along);
      const offset = from.clone().applyQuaternion(new THREE.Quaternion().slerp(turn, share)).multiplyScalar(growth ** share);
      if (gone === 1) this.flight = null;
      this.moveTo(offset.add(aim), aim);
    };
    this.redraw();
  }

  redraw() {
    if (this.waiting) return;
    this.waiting = true;
    requestAnimationFrame(() => {
      this.flight?.();
      this.waiting = false;
      this.draw();
      if (this.flight) this.redraw();
    });
  }

  draw() {
    const { camera, bounds } = this, distance = camera.position.distanceTo(this.controls.target);
    // What moves may leave the bounds, hence the slack.
    const reach = bounds.distanceToPoint(camera.position) + bounds.min.distanceTo(bounds.max);
    Object.assign(camera, { near: distance / 50, far: 100 * (reach + distance) }).updateProjectionMatrix();
    this.renderer.render(this.stage.scene, camera);
    this.overlay.draw(this.stage, this.width, this.height);
    this.onFrame();
  }

  // The placement at a pixel, or -1.
  rowAt(x, y) {
    const { renderer, camera, pickTarget } = this, bytes = new Uint8Array(4);
    camera.setViewOffset(this.width, this.height, x, y, 1, 1);
    renderer.setRenderTarget(pickTarget);
    renderer.render(this.stage.picking, camera);
    renderer.readRenderTargetPixels(pickTarget, 0, 0, 1, 1, bytes);
    renderer.setRenderTarget(null);
    camera.clearViewOffset();
    return bytes[3] ? -1 : bytes[0] + (bytes[1] << 8) + (bytes[2] << 16);
  }
}
