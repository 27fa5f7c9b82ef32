#version 460
// A half that is put in the top of a VGPR is made uniform, and then read from the bottom of the SGPR.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#extension GL_KHR_shader_subgroup_quad : require
layout(push_constant) uniform Constants { float k; };
layout(local_size_x = 64) in;
struct In { f16vec2 pair; float16_t other; };
struct Out { float16_t other, scale; f16vec2 product; };
layout(std430, binding = 0) readonly buffer Src { In src[]; };
layout(std430, binding = 1) writeonly buffer Dst { Out dst[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    f16vec2 product = src[i].pair * subgroupQuadSwapDiagonal(f16vec2(k));
    dst[i].other = src[i].other;
    dst[i].scale = float16_t(k);
    dst[i].product = product;
}
