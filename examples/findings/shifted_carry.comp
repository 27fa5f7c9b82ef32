#version 460
// The carry of an add also counts the bits that a shift had already dropped.
layout(push_constant) uniform Constants { uint a, b; };
layout(local_size_x = 64) in;
struct Item { uint sum, carry; };
layout(std430, binding = 0) buffer Items { Item items[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    uint carry;
    items[i].sum = uaddCarry(a << 2, b, carry);
    items[i].carry = carry;
}
