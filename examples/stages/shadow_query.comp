#version 460
#extension GL_EXT_ray_query : require
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) uniform accelerationStructureEXT scene;
layout(set = 0, binding = 1) buffer B { vec4 points[]; };
void main() {
    rayQueryEXT query;
    vec3 origin = points[gl_GlobalInvocationID.x].xyz;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 255, origin, 0.01, vec3(0.0, 1.0, 0.0), 100.0);
    rayQueryProceedEXT(query);
    points[gl_GlobalInvocationID.x].w = rayQueryGetIntersectionTEXT(query, true);
}
