#version 460
// A precise product that overflows is fused into the add, where it does not.
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32); // SignedZeroInfNanPreserve
layout(local_size_x = 64) in;
struct Item { float a, b; };
layout(std430, binding = 0) buffer Items { Item items[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    precise float sum = items[i].a * 2.0 + items[i].b;
    items[i].a = sum;
}
