#version 460
// A precise f32 product is never rounded to f32 on its way to f16.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 64) in;
struct Item { float a, b; float16_t h; };
layout(std430, binding = 0) buffer Items { Item items[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    precise float product = items[i].a * items[i].b;
    items[i].h = float16_t(product);
}
