// One program draws everything. Each vertex names a placement, whose pose and look are in textures.

const ROWS_ACROSS = 1024;
const ROLE = { hidden: 0, plain: 1, culprit: 2, ghost: 3 };
// BEHIND shows culprits through whatever hides them. NAMING writes each placement's number.
const PASS = { solid: 0, behind: 1, sheer: 2, naming: 3 };

const VERTEX_SHADER = `
uniform highp sampler2D poses;
uniform sampler2D looks;
uniform int pass;
uniform bool xray;
in float row;
in vec3 paint;
out vec3 seen, facing, color;
out vec2 place;
flat out vec4 dye;
flat out float alpha;
flat out int number;

void main() {
  number = int(row + 0.5);
  ivec2 cell = ivec2(number % ${ROWS_ACROSS}, number / ${ROWS_ACROSS});
  vec4 look = texelFetch(looks, ivec2(2 * cell.x, cell.y), 0);
  vec4 state = texelFetch(looks, ivec2(2 * cell.x + 1, cell.y), 0);
  int role = int(state.a * 255.0 + 0.5);
  bool culprit = role == ${ROLE.culprit};
  alpha = culprit ? 1.0 : role == ${ROLE.ghost} || xray ? 0.1 : look.a;
  bool wanted = pass == ${PASS.behind} ? culprit : pass == ${PASS.sheer} ? alpha < 1.0
    : pass == ${PASS.solid} ? alpha == 1.0 : alpha > 0.12;
  if (role == ${ROLE.hidden} || !wanted) {
    gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
    return;
  }
  mat4 pose = mat4(1.0);
  for (int axis = 0; axis < 3; axis++) pose[axis] = texelFetch(poses, ivec2(3 * cell.x + axis, cell.y), 0);
  pose = viewMatrix * transpose(pose);
  mat3 linear = mat3(pose);
  // Cofactors carry a normal through any scale or shear, a flat one included.
  facing = mat3(cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1])) * normal;
  facing /= max(length(facing), 1e-30);
  seen = (pose * vec4(position, 1.0)).xyz;
  color = look.rgb * paint;
  dye = vec4(state.rgb, culprit ? 0.75 : 0.0);
  place = uv;
  gl_Position = projectionMatrix * vec4(seen, 1.0);
}`;

const FRAGMENT_SHADER = `
uniform sampler2D image;
uniform bool textured;
uniform int pass;
uniform vec3 up;
in vec3 seen, facing, color;
in vec2 place;
flat in vec4 dye;
flat in float alpha;
flat in int number;

void main() {
  vec4 texel = textured ? texture(image, place) : vec4(1.0);
  vec3 face = normalize(cross(normalize(dFdx(seen)), normalize(dFdy(seen))));
  if (texel.a < 0.5) discard;
  if (pass == ${PASS.naming}) {
    gl_FragColor = vec4(vec3((ivec3(number) >> ivec3(0, 8, 16)) & 255) / 255.0, 0.0);
    return;
  }
  // Both sides of a face are lit alike, as the checker measures them alike.
  vec3 toward = dot(facing, facing) > 0.01 ? normalize(facing) : face;
  toward *= dot(toward, face) < 0.0 ? -1.0 : 1.0;
  vec3 sky = mat3(viewMatrix) * up, sun = normalize(sky + vec3(-0.5, 0.1, 0.55));
  vec3 eye = normalize(-seen);
  float light = 0.24 + 0.12 * dot(toward, sky) + 0.62 * max(dot(toward, sun), 0.0) + 0.24 * abs(dot(toward, eye));
  float gloss = 0.06 * pow(max(dot(toward, normalize(sun + eye)), 0.0), 24.0);
  vec3 base = color * texel.rgb;
  base = mix(base, 0.75 * dye.rgb + 0.35 * max(base.r, max(base.g, base.b)), dye.a);
  vec3 lit = pow(pow(base, vec3(2.2)) * light + gloss + 0.012 * light, vec3(1.0 / 2.2));
  gl_FragColor = pass == ${PASS.behind} ? vec4(dye.rgb, 0.16) : vec4(lit, alpha);
}`;
