#version 460
layout(location = 0) in vec4 place;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2DArray layers;

void main() {
    vec4 texel = texture(layers, place.xyz);
    if (texel.a < 0.25)
        discard;
    precise float edge = texel.g * dFdx(place.w) + texel.b;
    colour = vec4(edge, texel.b, sign(texel.g), 1.0);
}
