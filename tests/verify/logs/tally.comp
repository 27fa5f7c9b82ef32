#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Samples { int16_t samples[]; };
layout(binding = 1) coherent buffer Sums { uint sums[]; };
shared uint row[384];

void main() {
    uint id = gl_LocalInvocationID.x;
    int value = int(samples[id + 5u]);
    row[id * 3u] = uint(value);
    barrier();
    uint total = 0u;
    for (uint left = row[(id ^ 9u) * 3u] & 15u; left != 0u; left >>= 1) {
        if (value < 0)
            total += left;
        else
            total ^= sums[left];
    }
    uint other = subgroupShuffleXor(total, 2u);
    sums[id + 64u] = atomicMax(sums[32], subgroupAdd(other)) + other;
}
