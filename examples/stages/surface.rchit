#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT vec3 color;
layout(location = 1) callableDataEXT vec2 pattern;
hitAttributeEXT vec2 weights;
void main() {
    pattern = weights;
    executeCallableEXT(gl_InstanceCustomIndexEXT, 1);
    color = vec3(pattern, gl_HitTEXT);
}
