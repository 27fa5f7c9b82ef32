#version 460
#extension GL_EXT_mesh_shader : require
layout(location = 0) in vec2 uv;
layout(location = 1) perprimitiveEXT in vec4 face;
layout(location = 0) out vec4 color;
void main() { color = face * uv.x + uv.y; }
