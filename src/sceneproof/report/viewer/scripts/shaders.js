// One program draws everything. Each vertex names a placement, whose pose and appearance are in textures.

const ROWS_ACROSS = 1024;
const ROLE = { hidden: 0, plain: 1, highlight: 2, ghost: 3, collider: 4 };
// BEHIND shows highlights and colliders through whatever hides them. PICKING writes each placement's number.
const PASS = { solid: 0, behind: 1, translucent: 2, picking: 3 };

const VERTEX_SHADER = `
uniform highp sampler2D poses;
uniform sampler2D appearances;
uniform int pass;
uniform bool xray;
in float row;
in vec3 paint;
out vec3 viewPosition, viewNormal, color;
out vec2 place;
flat out vec4 tint;
flat out float alpha;
flat out int number;

void main() {
  number = int(row + 0.5);
  ivec2 cell = ivec2(number % ${ROWS_ACROSS}, number / ${ROWS_ACROSS});
  vec4 appearance = texelFetch(appearances, ivec2(2 * cell.x, cell.y), 0);
  vec4 state = texelFetch(appearances, ivec2(2 * cell.x + 1, cell.y), 0);
  int role = int(state.a * 255.0 + 0.5);
  bool highlight = role == ${ROLE.highlight}, collider = role == ${ROLE.collider};
  alpha = highlight ? 1.0 : collider ? 0.4 : role == ${ROLE.ghost} || xray ? 0.1 : appearance.a;
  bool wanted = pass == ${PASS.behind} ? highlight || collider : pass == ${PASS.translucent} ? alpha < 1.0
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
  viewNormal = mat3(cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1])) * normal;
  viewNormal /= max(length(viewNormal), 1e-30);
  viewPosition = (pose * vec4(position, 1.0)).xyz;
  color = appearance.rgb * paint;
  tint = vec4(state.rgb, highlight ? 0.75 : collider ? 1.0 : 0.0);
  place = uv;
  // A collider is drawn a little nearer, since it often is the very surface that is drawn.
  gl_Position = projectionMatrix * vec4(viewPosition * (collider ? 0.999 : 1.0), 1.0);
}`;

const FRAGMENT_SHADER = `
uniform sampler2D image;
uniform bool textured;
uniform int pass;
uniform vec3 up;
in vec3 viewPosition, viewNormal, color;
in vec2 place;
flat in vec4 tint;
flat in float alpha;
flat in int number;

void main() {
  vec4 texel = textured ? texture(image, place) : vec4(1.0);
  vec3 face = normalize(cross(normalize(dFdx(viewPosition)), normalize(dFdy(viewPosition))));
  if (texel.a < 0.5) discard;
  if (pass == ${PASS.picking}) {
    gl_FragColor = vec4(vec3((ivec3(number) >> ivec3(0, 8, 16)) & 255) / 255.0, 0.0);
    return;
  }
  // Both sides of a face are lit alike, as the checker measures them alike.
  vec3 toward = dot(viewNormal, viewNormal) > 0.01 ? normalize(viewNormal) : face;
  toward *= dot(toward, face) < 0.0 ? -1.0 : 1.0;
  vec3 sky = mat3(viewMatrix) * up, sun = normalize(sky + vec3(-0.5, 0.1, 0.55));
  vec3 eye = normalize(-viewPosition);
  float light = 0.24 + 0.12 * dot(toward, sky) + 0.62 * max(dot(toward, sun), 0.0) + 0.24 * abs(dot(toward, eye));
  float gloss = 0.06 * pow(max(dot(toward, normalize(sun + eye)), 0.0), 24.0);
  vec3 base = color * texel.rgb;
  base = mix(base, 0.75 * tint.rgb + 0.35 * max(base.r, max(base.g, base.b)), tint.a);
  vec3 lit = pow(pow(base, vec3(2.2)) * light + gloss + 0.012 * light, vec3(1.0 / 2.2));
  gl_FragColor = pass == ${PASS.behind} ? vec4(tint.rgb, alpha < 1.0 ? 0.05 : 0.16) : vec4(lit, alpha);
}`;
