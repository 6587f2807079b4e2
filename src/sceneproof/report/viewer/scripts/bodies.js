// Moves of rigid bodies, by the values of joints or by a simulation, and a slider for each joint.
// A move follows the delivered pose. It is 12 numbers, and acts on row vectors.

const STILL = [1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0];
const MOST_SLIDERS = 200;
const ENDLESS_TRAVEL = 1; // Metres each way, for a slide with no limits.

function product(inner, outer) {
  return STILL.map((_, at) => {
    const axis = at % 3, line = at - axis;
    return inner[line] * outer[axis] + inner[line + 1] * outer[3 + axis] + inner[line + 2] * outer[6 + axis]
      + (line === 9 ? outer[9 + axis] : 0);
  });
}

const shift = (vector, by) => [...STILL.slice(0, 9), ...vector.map((value) => by * value)];

function jointMove({ hinge, axis, anchor }, by) {
  if (!hinge) return shift(axis, by);
  const { elements } = new THREE.Matrix4().makeRotationAxis(new THREE.Vector3(...axis), by);
  return product(shift(anchor, -1), [...[0, 1, 2, 4, 5, 6, 8, 9, 10].map((at) => elements[at]), ...anchor]);
}

class Bodies {
  constructor(mechanism) {
    Object.assign(this, { joints: [], bodies: [], simulations: [], animated: false }, mechanism);
    this.goTo(null);
  }

  // To a finding's pose or simulation, or with none to the delivered pose.
  goTo(stop) {
    this.given = new Map(stop?.pose ?? []);
    this.simulation = this.simulations[stop?.simulation] ?? null;
  }

  // Joints are placed as at 0 s, so they cannot pose what a simulation or an animation has moved.
  isLocked(time) {
    return this.simulation !== null || (this.animated && time > 0);
  }

  valueOf(number) {
    const { start, mimic } = this.joints[number], [leader, ratio, offset] = mimic ?? [];
    return this.given.get(number) ?? (this.given.has(leader) ? offset + ratio * this.given.get(leader) : start);
  }

  // One for each body.
  moves(time, trackPoses) {
    const { simulation, bodies } = this, moves = [];
    if (simulation) return bodies.map(({ pivot }, at) => product(shift(pivot, -1), trackPoses[simulation.tracks[at]]));
    if (this.isLocked(time)) return bodies.map(() => STILL);
    this.joints.forEach((joint, number) => {
      moves.push(product(jointMove(joint, this.valueOf(number) - joint.start), moves[joint.carrier] ?? STILL));
    });
    return bodies.map(({ joint }) => moves[joint] ?? STILL);
  }
}

class Sliders {
  constructor(holder, bodies, onInput) {
    this.bodies = bodies;
    this.rows = bodies.joints.slice(0, MOST_SLIDERS).map((joint, number) => {
      const add = (parent, tag, values) => parent.appendChild(Object.assign(document.createElement(tag), values));
      const scale = joint.hinge ? 180 / Math.PI : 1000, [min, max] = travelOf(joint).map((end) => end * scale);
      const label = add(holder, "label", { title: joint.path });
      if (joint.mimic) label.title += ` follows ${bodies.joints[joint.mimic[0]].path}`;
      add(label, "span", { textContent: joint.label });
      const input = add(label, "input", { type: "range", step: "any", min, max });
      input.addEventListener("input", () => onInput(number, input.valueAsNumber / scale));
      return { joint, scale, input, output: add(label, "output", { ariaLive: "off" }) };
    });
    const left = bodies.joints.length - this.rows.length;
    if (left) holder.append(`${left} more have no slider.`);
  }

  // The number is the joint's true value, even where that is past the end of its slider.
  show(time) {
    const locked = this.bodies.isLocked(time);
    this.rows.forEach(({ joint, scale, input, output }, number) => {
      const value = this.bodies.valueOf(number) * scale;
      Object.assign(input, { value, disabled: locked || joint.mimic !== null });
      output.textContent = locked ? "–" : `${Number(value.toFixed(1))}${joint.hinge ? "°" : " mm"}`;
    });
  }
}

function travelOf({ hinge, start, limits: [low, high] }) {
  const reach = hinge ? Math.PI : ENDLESS_TRAVEL;
  return [low ?? Math.min(start, high ?? start) - reach, high ?? Math.max(start, low ?? start) + reach];
}
