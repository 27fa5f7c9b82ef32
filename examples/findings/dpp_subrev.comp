#version 460
// DPP is put on a reversed subtraction, where it permutes the other operand.
#extension GL_KHR_shader_subgroup_quad : require
layout(local_size_x = 64) in;
struct Item { uint a, b; };
layout(std430, binding = 0) buffer Items { Item items[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    items[i].a -= subgroupQuadSwapHorizontal(items[i].b);
}
