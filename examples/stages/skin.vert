#version 460
layout(location = 0) in vec4 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uint bone;
layout(location = 0) out vec3 turned;
layout(set = 1, binding = 0) readonly buffer B { mat4 bones[]; };
void main() { gl_Position = bones[bone] * position, turned = normalize(mat3(bones[bone]) * normal); }
