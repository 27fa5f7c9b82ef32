#version 460
layout(triangles, fractional_odd_spacing) in;
layout(location = 0) in vec2 place[];
layout(location = 1) patch in float scale;
layout(location = 0) out vec2 uv;
layout(set = 0, binding = 0) uniform sampler2D heights;
void main() {
    uv = gl_TessCoord.x * place[0] + gl_TessCoord.y * place[1] + gl_TessCoord.z * place[2];
    gl_Position = gl_in[0].gl_Position + vec4(uv, textureLod(heights, uv, 0.0).x * scale, 1.0);
}
