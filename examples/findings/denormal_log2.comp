#version 460
#extension GL_EXT_spirv_intrinsics : require
// DenormPreserve for 32 bits.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 32);
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };

void main() {
    values[gl_LocalInvocationID.x] = log2(values[gl_LocalInvocationID.x]);
}
