// Reads what buffers.py wrote.

const ARRAYS = {
  int8: Int8Array, uint8: Uint8Array, int32: Int32Array, float32: Float32Array, float64: Float64Array,
};

function decode(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

async function unpack(base64) {
  const stream = new Blob([decode(base64)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let at = 4 + new DataView(bytes.buffer).getUint32(0, true);
  const model = JSON.parse(new TextDecoder().decode(bytes.subarray(4, at)));
  for (const [name, type, count] of model.arrays) {
    const array = new ARRAYS[type](count), own = new Uint8Array(array.buffer);
    const width = array.BYTES_PER_ELEMENT;
    for (let byte = 0; byte < width; byte++) {
      for (let i = 0; i < count; i++) own[i * width + byte] = bytes[at++];
    }
    model[name] = array;
  }
  model.images = await Promise.all(model.textures.map(({ image }) => {
    const options = { imageOrientation: "flipY", premultiplyAlpha: "none" };
    return createImageBitmap(new Blob([decode(image)]), options);
  }));
  return model;
}
