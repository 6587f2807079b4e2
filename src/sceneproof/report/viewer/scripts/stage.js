// The scene at one moment, with a finding's prims highlighted. Metres from the model's origin.

const PIECE = 0, TRACK = 1, SCHEDULE = 2, NAME = 3;
const COLLIDER_COLOR = [0, 215, 110];

function* rowsIn(runs) {
  for (const [start, end] of runs) for (let row = start; row < end; row++) yield row;
}

class Stage {
  constructor(model) {
    this.model = model;
    this.count = model.links.length / 4;
    this.time = 0;
    this.stop = null;
    const height = Math.ceil(this.count / ROWS_ACROSS), cells = height * ROWS_ACROSS;
    this.poses = new THREE.DataTexture(new Float32Array(12 * cells), 3 * ROWS_ACROSS, height, THREE.RGBAFormat, THREE.FloatType);
    this.appearances = new THREE.DataTexture(new Uint8Array(8 * cells), 2 * ROWS_ACROSS, height);
    this.roles = new Uint8Array(this.count);
    this.revealed = new Uint8Array(this.count);
    this.xray = { value: false };
    this.movers = [];
    this.hasTranslucent = false;
    this.bodies = new Bodies(model.mechanism);
    this.showsColliders = this.leftPose = false;
    for (let row = 0; row < this.count; row++) {
      this.appearances.image.data.set(model.colors.subarray(4 * row, 4 * row + 4), 8 * row);
      this.hasTranslucent ||= model.colors[4 * row + 3] < 255;
      if (this.link(row, TRACK) < 0) this.pose(row, STILL);
      else this.movers.push(row);
    }
    this.poses.needsUpdate = true;
    this.trackPoses = model.tracks.map(() => new Float64Array(12));
    this.batches = batchesOf(model);
    this.scene = new THREE.Scene();
    this.picking = new THREE.Scene();
    const textures = model.textures.map((_, number) => textureOf(model, number));
    this.passes = Object.values(PASS).map((pass) => this.addPass(pass, textures));
    this.mark(null);
    this.setTime(0);
  }

  addPass(pass, textures) {
    const blended = pass === PASS.behind || pass === PASS.translucent, group = new THREE.Group();
    const materials = [null, ...textures].map((texture) => new THREE.ShaderMaterial({
      vertexShader: VERTEX_SHADER,
      fragmentShader: FRAGMENT_SHADER,
      uniforms: {
        poses: { value: this.poses }, appearances: { value: this.appearances }, xray: this.xray, pass: { value: pass },
        image: { value: texture }, textured: { value: texture !== null },
        up: { value: new THREE.Vector3().setComponent(this.model.up, 1) },
      },
      side: THREE.DoubleSide,
      forceSinglePass: true,
      transparent: blended,
      depthWrite: !blended,
      depthFunc: pass === PASS.behind ? THREE.GreaterDepth : THREE.LessEqualDepth,
    }));
    for (const { geometry, texture } of this.batches) {
      group.add(Object.assign(new THREE.Mesh(geometry, materials[texture + 1]), { frustumCulled: false }));
    }
    (pass === PASS.picking ? this.picking : this.scene).add(group);
    return group;
  }

  link(row, column) {
    return this.model.links[4 * row + column];
  }

  // A placement's own matrix, then its track's. Both act on row vectors, as USD's do.
  pose(row, outer) {
    const own = this.model.matrices, out = this.poses.image.data, at = 12 * row;
    for (let axis = 0; axis < 3; axis++) {
      for (let line = 0; line < 4; line++) {
        const from = at + 3 * line;
        out[at + 4 * axis + line] = own[from] * outer[axis] + own[from + 1] * outer[3 + axis]
          + own[from + 2] * outer[6 + axis] + (line === 3 ? outer[9 + axis] : 0);
      }
    }
  }

  setTime(time) {
    const { times, tracks, poses, points } = this.model;
    this.time = time;
    tracks.forEach((track, number) => blend(times, track, time, poses, track.poses, this.trackPoses[number]));
    for (const row of this.movers) this.pose(row, this.trackPoses[this.link(row, TRACK)]);
    this.bodies.moves(time, this.trackPoses).forEach((move, body) => {
      for (const row of rowsIn(this.bodies.bodies[body].rows)) {
        const track = this.trackPoses[this.link(row, TRACK)];
        this.pose(row, track ? product(track, move) : move);
      }
    });
    if (this.movers.length || this.bodies.bodies.length) this.poses.needsUpdate = true;
    for (const { geometry, piece } of this.batches) {
      if (!piece) continue;
      blend(times, piece, time, points, piece.points, geometry.attributes.position.array);
      geometry.attributes.position.needsUpdate = true;
    }
    if (this.model.schedules.length) this.show();
  }

  get atStop() {
    return this.stop !== null && !this.leftPose && Math.abs(this.time - this.stop.time) < INSTANT;
  }

  mark(stop) {
    this.stop = stop;
    this.leftPose = false;
    if (stop || this.bodies.simulation) this.bodies.goTo(stop);
    this.roles.fill(ROLE.plain);
    this.revealed.fill(0);
    for (const [start, end] of stop?.ghost ?? []) this.roles.fill(ROLE.ghost, start, end);
    for (const { rows, color, invisible } of stop?.highlights ?? []) {
      for (const row of rowsIn(rows)) {
        if (this.roles[row] === ROLE.ghost) continue;
        this.roles[row] = ROLE.highlight;
        this.revealed[row] = invisible;
        this.appearances.image.data.set(color, 8 * row + 4);
      }
    }
    this.setColliders(this.showsColliders);
  }

  setColliders(on) {
    this.showsColliders = on;
    for (const row of rowsIn(this.model.colliders)) {
      this.roles[row] = on ? ROLE.collider : ROLE.hidden;
      this.appearances.image.data.set(COLLIDER_COLOR, 8 * row + 4);
    }
    this.show();
  }

  get duration() {
    return (this.bodies.simulation ?? this.model).duration;
  }

  setXray(on) {
    this.xray.value = on;
    this.show();
  }

  show() {
    const { times, schedules } = this.model, atStop = this.atStop;
    const shown = schedules.map((schedule) => isShown(times, schedule, this.time));
    for (let row = 0; row < this.count; row++) {
      const schedule = this.link(row, SCHEDULE);
      const drawn = schedule < 0 || shown[schedule] || (atStop && this.revealed[row]);
      this.appearances.image.data[8 * row + 7] = drawn ? this.roles[row] : ROLE.hidden;
    }
    this.appearances.needsUpdate = true;
    this.passes[PASS.behind].visible = this.stop !== null || this.showsColliders;
    this.passes[PASS.translucent].visible = this.hasTranslucent || this.xray.value || this.showsColliders
      || this.stop?.ghost.length > 0;
  }

  isDrawn(row) {
    return this.appearances.image.data[8 * row + 7] !== ROLE.hidden;
  }

  nameOf(row) {
    return this.model.names[this.link(row, NAME)];
  }

  // The box around a placement's vertices, by the same numbers that the shader gets.
  boxOf(row) {
    const piece = this.model.pieces[this.link(row, PIECE)], box = new THREE.Box3(), point = new THREE.Vector3();
    const moving = this.batches.find((batch) => batch.piece === piece);
    const points = moving?.geometry.attributes.position.array ?? this.model.points.subarray(piece.points);
    const pose = new THREE.Matrix4().set(...this.poses.image.data.subarray(12 * row, 12 * row + 12), 0, 0, 0, 1);
    for (let i = 0; i < piece.vertices; i++) box.expandByPoint(point.fromArray(points, 3 * i).applyMatrix4(pose));
    return box;
  }
}
