// What the report's 3D view uses of three.js. The rest is left out of the bundle.
export {
  Box3, BufferAttribute, BufferGeometry, ClampToEdgeWrapping, DataTexture, DoubleSide, FloatType,
  GreaterDepth, Group, InstancedBufferAttribute, InstancedBufferGeometry, LessEqualDepth, Matrix4,
  Mesh, MirroredRepeatWrapping, PerspectiveCamera, Quaternion, RepeatWrapping, RGBAFormat, Scene,
  ShaderMaterial, Texture, Vector3, WebGLRenderer, WebGLRenderTarget,
} from "three";
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
