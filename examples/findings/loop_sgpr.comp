#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// The loop's counter is read with no wait after its increment, though VALU has read the SGPR beside it.
layout(local_size_x = 64) in;
layout(push_constant) uniform Constants { uint k; };
layout(binding = 0) readonly buffer Src { int16_t src[]; };
layout(binding = 1) writeonly buffer Dst { int16_t dst[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    int16_t x = src[i], y = src[i + 64u];
    for (uint n = 0u, end = k & 7u; n < end; n++) {
        x = y;
        y = -int16_t(k) >> 7;
        dst[i] = int16_t(k);
    }
    dst[i + 64u] = x;
}
