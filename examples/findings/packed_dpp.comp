#version 460
// DPP is put on a packed add, which has no encoding for it.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Data { f16vec2 data[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    data[i] = subgroupQuadBroadcast(data[i], 1u).xx + f16vec2(2.0);
}
