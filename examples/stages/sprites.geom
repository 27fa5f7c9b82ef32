#version 460
layout(lines_adjacency) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in vec3 tint[];
layout(location = 1) flat in int corners[];
layout(location = 0) out vec4 color;
layout(push_constant) uniform Push { float size; };
void main() {
    for (int i = 0; i < min(corners[1], 4); i++) {
        gl_Position = gl_in[1].gl_Position + size * vec4(i & 1, i >> 1, 0.0, 0.0);
        color = vec4(sqrt(tint[1]) + tint[2], 1.0);
        EmitVertex();
    }
    EndPrimitive();
}
