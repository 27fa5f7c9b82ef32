#version 460
// A product that should wrap before a saturating add saturates with it.
#extension GL_EXT_spirv_intrinsics : require
spirv_instruction(extensions = ["SPV_INTEL_shader_integer_functions2"], capabilities = [5584], id = 5590)
uint uaddSat(uint a, uint b);
layout(local_size_x = 64) in;
struct Item { uint a, b, c; };
layout(std430, binding = 0) buffer Items { Item items[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    items[i].c = uaddSat((items[i].a & 0xffffffu) * (items[i].b & 0xffffffu), items[i].c);
}
