#version 460
// With a feature that GFX8 does not offer, a clamp becomes an opcode that it lacks.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 64) in;
struct Item { float16_t h; };
layout(std430, binding = 0) buffer Items { Item items[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    items[i].h = clamp(items[i].h, 0.0hf, 1.0hf);
}
