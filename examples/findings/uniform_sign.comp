#version 460
layout(local_size_x = 64) in;
layout(push_constant) uniform Given { float x; };
layout(binding = 0) writeonly buffer Results { float results[]; };

void main() {
    results[gl_LocalInvocationID.x] = sign(x);
}
