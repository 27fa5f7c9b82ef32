#version 460
layout(input_attachment_index = 0, set = 0, binding = 0) uniform subpassInput albedo;
layout(input_attachment_index = 2, set = 0, binding = 1) uniform usubpassInput material;
layout(location = 0) in vec3 light;
layout(location = 1) out vec4 color;
void main() { color = subpassLoad(albedo) * vec4(light, subpassLoad(material).x); }
