// Pieces as buffers. Those placed seldom are joined, so that thousands of them cost one draw.

const WORTH_INSTANCING = 1500; // Vertices that joining would repeat.

// Gives { geometry, texture, piece }, with a piece only where its points move.
function batchesOf(model) {
  const rowsOf = model.pieces.map(() => []), batches = [], joined = new Map();
  for (let row = 0; row < model.links.length / 4; row++) rowsOf[model.links[4 * row]].push(row);
  model.pieces.forEach((piece, number) => {
    const rows = rowsOf[number];
    if (!rows.length || !piece.corners) return;
    if (piece.samples || (rows.length - 1) * piece.vertices > WORTH_INSTANCING) {
      const geometry = fill(new THREE.InstancedBufferGeometry(), model, [[piece, 0]]);
      geometry.setAttribute("row", new THREE.InstancedBufferAttribute(Float32Array.from(rows), 1));
      geometry.instanceCount = rows.length;
      batches.push({ geometry, texture: piece.texture, piece: piece.samples ? piece : null });
      return;
    }
    if (!joined.has(piece.texture)) joined.set(piece.texture, []);
    for (const row of rows) joined.get(piece.texture).push([piece, row]);
  });
  for (const [texture, members] of joined) {
    batches.push({ geometry: fill(new THREE.BufferGeometry(), model, members), texture, piece: null });
  }
  return batches;
}

function fill(geometry, model, members) {
  const total = (name) => members.reduce((sum, [piece]) => sum + piece[name], 0);
  const count = total("vertices"), index = new Uint32Array(total("corners"));
  const columns = [
    ["position", "points", new Float32Array(3 * count), 3],
    ["normal", "normals", new Int8Array(3 * count), 3],
    ["paint", "paints", new Uint8Array(3 * count).fill(255), 3],
    ["uv", "uvs", new Float32Array(2 * count), 2],
  ];
  const rows = new Float32Array(count);
  let vertex = 0, corner = 0;
  for (const [piece, row] of members) {
    for (const [, table, array, width] of columns) {
      if (!(table in piece)) continue;
      array.set(model[table].subarray(piece[table], piece[table] + width * piece.vertices), width * vertex);
    }
    for (let i = 0, at = vertex; i < piece.corners; i++) index[corner++] = at += model.steps[piece.steps + i];
    rows.fill(row, vertex, vertex += piece.vertices);
  }
  for (const [name, , array, width] of columns) {
    geometry.setAttribute(name, new THREE.BufferAttribute(array, width, array.BYTES_PER_ELEMENT === 1));
  }
  geometry.setAttribute("row", new THREE.BufferAttribute(rows, 1));
  geometry.setIndex(new THREE.BufferAttribute(index, 1));
  return geometry;
}

function textureOf(model, number) {
  const wraps = { repeat: THREE.RepeatWrapping, mirror: THREE.MirroredRepeatWrapping };
  const texture = new THREE.Texture(model.images[number]);
  [texture.wrapS, texture.wrapT] = model.textures[number].wrap.map((name) => wraps[name] ?? THREE.ClampToEdgeWrapping);
  return Object.assign(texture, { flipY: false, anisotropy: 4, needsUpdate: true });
}
