#version 450
// A lane loads its result as it leaves the loop. The others go round again and write that register with no wait.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Limits { uint count; };
void main() {
    uint i = gl_LocalInvocationIndex, result;
    for (uint k = 0;; k++) {
        if (k * 3 == i) {
            result = k * i;
            break;
        }
        if ((i & 1) == 0) {
            if (k + count == i) {
                result = atomicAdd(data[i], k);
                break;
            }
            data[128 + i] += k;
        }
    }
    data[64 + i] = result;
}
