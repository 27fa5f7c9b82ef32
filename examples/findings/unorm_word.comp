#version 460
// For 0x245c0000 this stores 0, and should store 0x245c.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() {
    precise float scaled = unpackUnorm2x16(data[gl_LocalInvocationIndex]).y * 65535.0;
    data[gl_LocalInvocationIndex] = uint(scaled);
}
