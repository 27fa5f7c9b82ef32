#version 450
// The barrier at the top of the loop does not wait for the store at the bottom.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Limits { uint count; };
shared uint ring[256];
void main() {
    uint i = gl_LocalInvocationIndex, sum = 0;
    for (uint k = 0; k < count; k++) {
        barrier();
        if (k > 0) sum += ring[i ^ 255];
        barrier();
        ring[i] = sum + i;
    }
    data[i] = sum;
}
