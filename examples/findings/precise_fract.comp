#version 460
// The sum becomes b + floor(a), though it is precise.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
void main() {
    float a = data[gl_LocalInvocationIndex], b = data[gl_LocalInvocationIndex + 64];
    precise float sum = a + (b - fract(a));
    data[gl_LocalInvocationIndex] = sum;
}
