"""Compute shaders whose results Vulkan fixes: integer and exactly rounded work that suits any subgroup size.

Each is one workgroup of 32 threads. Thread `i` has the random words `x` and `y`, and stores `r` at the end.
None calls `subgroupBroadcastFirst` in a divergent loop, which the lavapipe of Mesa 22.3 gets wrong.
"""

FRAME = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_vote : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_quad : enable
#extension GL_ARB_gpu_shader_int64 : enable
layout(local_size_x = 32) in;
layout(binding = 0, std430) readonly buffer In { uint a[]; };
layout(binding = 1, std430) coherent buffer Out { uint b[]; };
shared uint s[128];
void main() {
    uint i = gl_LocalInvocationID.x, x = a[i], y = a[32 + i], r = 0;
    %s
    b[i] = r;
}
"""
_CLEARED = "s[i] = 0; barrier();"

SHADERS = {
    "if_else": "if (x > y) { r = x - y; b[32 + i] = x; } else { r = y * 3; b[64 + i] = y; }",
    "nested_ifs": """
        if ((x & 1) == 0) { if ((y & 2) == 0) r = a[x & 255]; else b[32 + i] = y; }
        else if ((y & 4) == 0) { b[64 + i] = x; r = 7; }""",
    "uniform_ifs": """
        for (uint k = 0; k < 6; k++) {
            if (a[100 + k] > a[110 + k]) r += a[(x + k) & 255]; else b[32 * k + 32 + i] = r; }""",
    "early_return": "if ((x & 3) == 0) return; b[32 + i] = x; if ((y & 1) == 0) return; r = y;",
    "switch": """
        switch (x % 6) { case 0: r = a[y & 63]; break; case 1: r = 5; case 2: r += a[200 + i]; break;
                         case 4: b[32 + i] = 1; break; default: r = ~y; }""",
    "boolean_phi": """
        bool c = x > y;
        if ((x & 2) == 0) { c = a[64 + i] > x; b[32 + i] = 1; } else if ((y & 1) == 0) { c = !c; b[64 + i] = 2; }
        r = c ? x : y;""",
    "counted_loop": "for (uint k = 0; k < (a[70] & 15) + 3; k++) r = r * 31 + a[k + i];",
    "divergent_loop": "for (uint k = 0; k < (x & 15); k++) r = r * 5 + a[k];",
    "collatz": "uint n = (x & 63) + 1; while (n != 1) { n = (n & 1) == 0 ? n / 2 : 3 * n + 1; r++; }",
    "euclid": "uint p = x & 0xffff, q = y & 0xfff; while (q != 0) { uint t = p % q; p = q; q = t; } r = p;",
    "break_and_continue": """
        for (uint k = 0; k < 20; k++) {
            uint v = a[(i * 7 + k) & 255];
            if ((v & 3) == 0) continue;
            if ((v & 28) == 0) { b[32 + i] = k; break; }
            r ^= v >> k;
        }""",
    "nested_loops": """
        for (uint j = 0; j < (x & 7); j++) {
            for (uint k = j; k < (y & 7); k++) { if (a[j * 8 + k] < x / 4) break; r += j * k + 1; }
            if (r > 40) break;
            r++;
        }""",
    "return_from_loops": """
        for (uint j = 0; j < 4 + (x & 3); j++) for (uint k = 0; k < (y & 3) + 1; k++)
            if ((a[i + 5 * j + k] & 15) == 0) { b[32 + i] = 16 * j + k + 1; return; }
        r = 1;""",
    "counter_after_loop": "uint k = 0; while (a[64 + k] % 32 != i && k < 40) k++; r = k * 3 + a[k];",
    "flag_in_loop": """
        bool odd = false, seen = false;
        for (uint k = 0; k < (x & 7) + 1; k++) { if (a[k + i] > y) { odd = !odd; b[32 + i] += 1; } seen = seen || odd; }
        r = uint(odd) + 2 * uint(seen);""",
    "rotating_phis": """
        uint p = x, q = y, t = i;
        for (uint k = 0; k < (y >> 29); k++) { uint old = p; p = q; q = t; t = old; }
        r = p + 3 * q + 5 * t;""",
    "binary_search": """
        uint low = 0, high = 1000, v = x % 1000000;
        while (low < high) { uint m = (low + high) / 2; if (m * m < v) low = m + 1; else high = m; }
        r = low;""",
    "lds_reverse": "s[i] = x; barrier(); r = s[31 - i];",
    "lds_wide": """
        s[4 * i] = x; s[4 * i + 1] = y; s[4 * i + 2] = x ^ y; s[4 * i + 3] = i; barrier();
        r = s[x & 63] + s[(x & 63) + 64] * s[(y & 31) + 3] - s[(y & 31) + 4];""",
    "lds_tree": """
        s[i] = x; barrier();
        for (uint d = 16; d > 0; d /= 2) { if (i < d) s[i] += s[i + d]; barrier(); }
        r = s[0] - s[i];""",
    "lds_prefix_sum": """
        s[i] = x & 0xffff; barrier();
        for (uint d = 1; d < 32; d *= 2) { uint v = i >= d ? s[i - d] : 0; barrier(); s[i] += v; barrier(); }
        r = s[i];""",
    "lds_bitonic_sort": """
        s[i] = x; barrier();
        for (uint k = 2; k <= 32; k *= 2) for (uint j = k / 2; j > 0; j /= 2) {
            uint other = i ^ j, p = s[i], q = s[other];
            barrier();
            if (other > i && (p > q) == ((i & k) == 0)) { s[i] = q; s[other] = p; }
            barrier();
        }
        r = s[i];""",
    "lds_histogram": _CLEARED + "atomicAdd(s[x & 7], 1); atomicMax(s[8 + (y & 7)], x); atomicXor(s[16 + (x & 3)], y);"
    "atomicOr(s[20 + (y & 3)], 1u << (x >> 27)); barrier(); r = s[i];",
    "lds_exchange": "s[i] = x & 1; barrier(); r = atomicCompSwap(s[i], 1, y); r += atomicExchange(s[i], x) * 3;"
    "r += atomicMin(s[i], y); barrier(); r ^= s[31 - i];",
    "buffer_atomics": "atomicAdd(b[32 + (x & 3)], y); atomicMax(b[40 + (y & 3)], x); atomicXor(b[50], x);"
    "r = atomicExchange(b[64 + i], x); r += atomicCompSwap(b[64 + i], (y & 1) == 0 ? x : y, i); "
    "r += atomicAnd(b[64 + i], y);",
    "store_then_load": "b[32 + i] = x * y; memoryBarrierBuffer(); barrier(); r = b[32 + (i + 5) % 32] + 1;",
    "private_array": """
        uint t[80];
        for (uint k = 0; k < 80; k++) t[k] = a[k] + i;
        t[x % 80] = y;
        r = t[y % 80] + t[x % 80] * t[(x >> 8) % 80];""",
    "constant_table": "const uint t[40] = {"
    + ", ".join(str(k * k * 40503 + 7) for k in range(40))
    + "}; r = t[x % 40];",
    "subgroup_add": _CLEARED + "uint v = subgroupAdd(x); if (subgroupElect()) atomicAdd(s[0], v); barrier(); r = s[0];",
    "subgroup_in_branch": _CLEARED
    + """
        if ((x & 1) == 0) { uint v = subgroupMax(y); if (subgroupElect()) atomicMax(s[0], v); }
        else { uint v = subgroupXor(y); if (subgroupElect()) atomicXor(s[1], v); }
        barrier(); r = s[i & 1];""",
    "subgroup_signed_min": "s[i] = ~0u; barrier(); int v = subgroupMin(int(x));"
    "if (subgroupElect()) atomicMin(s[0], uint(v) ^ 0x80000000u); barrier(); r = s[0];",
    "subgroup_scan": """
        s[i] = x; barrier();
        uint below = 0;
        for (uint k = 0; k < i - gl_SubgroupInvocationID; k++) below += s[k];
        r = below + subgroupInclusiveAdd(x);
        b[32 + i] = below + subgroupExclusiveAdd(x);""",
    "subgroup_ballot": _CLEARED
    + """
        uint bits = subgroupBallot(x > y).x << (i - gl_SubgroupInvocationID);
        if (subgroupElect()) atomicOr(s[0], bits);
        barrier(); r = s[0];""",
    "subgroup_compaction": _CLEARED
    + """
        bool keep = (x & 3) != 0;
        uvec4 kept = subgroupBallot(keep);
        uint first = 0;
        if (subgroupElect()) first = atomicAdd(s[0], subgroupBallotBitCount(kept));
        first = subgroupBroadcastFirst(first);
        if (keep) atomicAdd(b[32 + first + subgroupBallotExclusiveBitCount(kept)], 1);""",
    "subgroup_vote": _CLEARED
    + """
        if (subgroupAny(x < 0x08000000u)) atomicOr(s[0], 1);
        if (!subgroupAll(y > 0x10000000u)) atomicOr(s[0], 2);
        if (!subgroupAllEqual(a[3])) atomicOr(s[0], 4);
        if (subgroupAny(x == y)) atomicOr(s[0], 8);
        barrier(); r = s[0];""",
    "subgroup_shuffle": "r = subgroupShuffleXor(x, 1) - subgroupShuffleXor(y, 2)"
    "+ subgroupShuffle(x, (gl_SubgroupInvocationID & ~3u) | (y & 3));",
    "subgroup_quads": "r = subgroupQuadSwapHorizontal(x) + 3 * subgroupQuadSwapVertical(y)"
    "+ 5 * subgroupQuadSwapDiagonal(x) + subgroupQuadBroadcast(y, 2);",
    "wide_integers": """
        uint64_t v = uint64_t(x) << 32 | y;
        for (uint k = 0; k < (x & 3) + 1; k++) v = (v * 6364136223846793005ul + k) ^ (v >> (y & 63));
        r = uint(v); b[32 + i] = uint(v >> 32);""",
    "bit_tricks": """
        for (uint m = x & y; m != 0; m &= m - 1) r += bitfieldExtract(y, findLSB(m) & 15, 9) + findMSB(m);
        r += bitCount(x) + bitfieldReverse(y) + uint(int(x >> 1) / int((y & 255) + 1));""",
    "exact_floats": """
        precise float p = float(x >> 8) * 0.001, q = float(int(y) >> 12);
        for (uint k = 0; k < (x & 3) + 1; k++) { if (p > q) p = p * 0.3 - q; else q = floor(q * 0.7) + p; }
        r = floatBitsToUint(p); b[32 + i] = floatBitsToUint(max(q, 1.5));""",
    "exact_doubles": """
        precise double p = double(x);
        for (uint k = 0; k < (y & 3) + 1; k++) p = p * 0.37lf + double(a[k + i]);
        uvec2 halves = unpackDouble2x32(p); r = halves.x; b[32 + i] = halves.y;""",
}
