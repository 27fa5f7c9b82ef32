#version 460
layout(vertices = 3) out;
layout(location = 0) in vec3 normal[];
layout(location = 0) out vec3 turned[];
layout(location = 1) patch out vec2 centre;
layout(location = 2) patch out uint flags;
layout(set = 0, binding = 0) uniform U { float detail; };
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    turned[gl_InvocationID] = normal[gl_InvocationID].yzx * detail;
    barrier();
    if (gl_InvocationID == 0) {
        centre = turned[1].xy + turned[2].xy, flags = gl_PrimitiveID;
        gl_TessLevelInner[0] = detail;
    }
    gl_TessLevelOuter[gl_InvocationID] = max(detail * normal[gl_InvocationID].z, 1.0);
}
