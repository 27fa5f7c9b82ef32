"""The types, constants and operations that shaders are generated from. Each is a single step of GLSL."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_HALVES = ("float16_t", "f16vec2")
_FLOATS = ("float", "double", *_HALVES)
_SIGNED = ("int", "int16_t", "i16vec2", "int8_t", "int64_t")
_UNSIGNED = ("uint", "uint16_t", "u16vec2", "uint8_t", "uint64_t")
_INTEGERS = _SIGNED + _UNSIGNED
_NUMBERS = _FLOATS + _INTEGERS
_PAIRS = {"f16vec2": "float16_t", "i16vec2": "int16_t", "u16vec2": "uint16_t"}
_SCALARS = tuple(name for name in _NUMBERS if name not in _PAIRS)
_WORDS = ("int", "uint")

NEEDS = {
    **dict.fromkeys(_HALVES, "shaderFloat16"),
    **dict.fromkeys(("int16_t", "uint16_t", "i16vec2", "u16vec2"), "shaderInt16"),
    **dict.fromkeys(("int8_t", "uint8_t"), "shaderInt8"),
    **dict.fromkeys(("int64_t", "uint64_t"), "shaderInt64"),
    "double": "shaderFloat64",
}
"""The feature that a device must have for each type."""
THEMES = {
    ("float",): 8,
    ("float", "float16_t"): 5,
    ("float16_t",): 2,
    ("f16vec2", "float16_t"): 3,
    ("f16vec2", "float16_t", "float"): 2,
    ("double", "float"): 1,
    ("uint", "int"): 7,
    ("uint", "int", "float"): 3,
    ("uint16_t", "int16_t", "uint", "int"): 3,
    ("uint8_t", "int8_t", "uint16_t", "int16_t", "uint", "int"): 2,
    ("u16vec2", "i16vec2", "uint16_t", "int16_t"): 3,
    ("float16_t", "float", "uint16_t", "int16_t", "uint8_t", "uint"): 2,
    ("uint64_t", "int64_t", "uint", "int"): 1,
}
"""The types of one shader, and how often each choice is made. Few types make their operations meet."""

_FLOAT_CONSTANTS = "0.0 -0.0 1.0 1.0 -1.0 2.0 2.0 -2.0 4.0 4.0 -4.0 0.5 0.5 -0.5 3.0 8.0 0.25 0.1 255.0 65504.0 1e-7"
_INTEGER_CONSTANTS = (
    "0 1 2 3 4 5 8 16 24 31 64 65 -1 -2 -16 -17 0x7f 0xff 0xff00 0x7fff 0x8000 0xffff 0xffffff 0x80000000"
)


def constants(name: str) -> list[str]:
    """Those that the hardware has inline or that stand at an edge, and a few that are plain."""
    if name == "bool":
        return ["true", "false"]
    if name in _FLOATS:
        return [f"({text})" if name == "float" else f"{name}({text})" for text in _FLOAT_CONSTANTS.split()]
    return [f"{name}({text})" for text in _INTEGER_CONSTANTS.split()]


@dataclass(frozen=True, slots=True)
class Production:
    group: str
    template: str
    result: str
    arguments: tuple[str, ...]


_SHIFTS = (1, 2, 3, 4, 7)
_GENERIC: list[tuple[str, tuple[str, ...], str, str]] = [
    # The group, the types that T may be, the signature, and templates between semicolons.
    ("arithmetic", _NUMBERS, "T T T", "({0} + {1}); ({0} + {1}); ({0} - {1}); ({0} * {1}); ({0} * {1})"),
    ("modifiers", _FLOATS + _SIGNED, "T T", "(-{0}); abs({0})"),
    ("modifiers", _FLOATS, "T T", "clamp({0}, T(0.0), T(1.0))"),
    ("modifiers", _FLOATS, "T T", "({0} * T(2.0)); ({0} * T(4.0)); ({0} * T(0.5))"),
    ("fused", _FLOATS, "T T T T", "fma({0}, {1}, {2})"),
    ("order", _NUMBERS, "T T T", "min({0}, {1}); max({0}, {1}); min({0}, {1}); max({0}, {1})"),
    ("order", _NUMBERS, "T T T T", "clamp({0}, {1}, {2})"),
    ("order", ("float", *_WORDS), "T T T T", "mid3({0}, {1}, {2})"),
    ("functions", ("float", *_HALVES), "T T", "floor({0}); trunc({0}); fract({0}); sign({0}); roundEven({0})"),
    ("functions", ("float", "float16_t"), "T T", "(T(1.0) / {0}); sqrt({0}); exp2({0})"),
    ("functions", ("float",), "T T int", "ldexp({0}, {1})"),
    ("functions", _WORDS, "int T", "bitCount({0}); findMSB({0}); findLSB({0})"),
    ("bits", _INTEGERS, "T T T", "({0} & {1}); ({0} | {1}); ({0} ^ {1})"),
    ("bits", _INTEGERS, "T T", "(~{0})"),
    ("shifts", _INTEGERS, "T T T", "({0} << ({1} & T(7))); ({0} >> ({1} & T(7)))"),
    ("shifts", _WORDS, "T T T", "({0} << ({1} & T(31))); ({0} >> ({1} & T(31)))"),
    ("shifts", _INTEGERS, "T T", "; ".join(f"({{0}} << {n})" for n in _SHIFTS) + "; ({0} >> 1); ({0} >> 7)"),
    ("fields", _WORDS, "T T", "; ".join(f"({{0}} << {n}); ({{0}} >> {n})" for n in (8, 16, 24))),
    ("fields", _WORDS, "T T", "({0} & T(0xff)); ({0} & T(0xffff)); ({0} & T(0xffffff))"),
    (
        "fields",
        _WORDS,
        "T T",
        "; ".join(f"bitfieldExtract({{0}}, {f})" for f in ("0, 8", "8, 8", "16, 8", "0, 16", "3, 9")),
    ),
    ("fields", _WORDS, "T T T", "bitfieldInsert({0}, {1}, 8, 8); bitfieldInsert({0}, {1}, 16, 16)"),
    ("fields", ("int16_t", "uint16_t", "i16vec2", "u16vec2"), "T T", "({0} << 8); ({0} >> 8); ({0} & T(0xff))"),
    ("saturation", _SIGNED[:3], "T T T", "iaddSat({0}, {1}); isubSat({0}, {1})"),
    ("saturation", _UNSIGNED[:3], "T T T", "uaddSat({0}, {1}); usubSat({0}, {1})"),
    ("carries", ("uint",), "T T T", "(uaddCarry({0}, {1}, carry), carry); (uaddCarry({0}, {1}, carry) ^ carry)"),
    (
        "carries",
        ("uint",),
        "T T T",
        "(usubBorrow({0}, {1}, carry), carry); (umulExtended({0}, {1}, carry, low), carry)",
    ),
    ("select", _NUMBERS, "T T T bool", "({2} ? {0} : {1})"),
    ("select", _SCALARS, "T bool", "T({0})"),
    ("compare", _SCALARS, "bool T T", "({0} < {1}); ({0} >= {1}); ({0} == {1}); ({0} != {1})"),
    ("compare", _FLOATS[:3], "bool T", "isnan({0}); isinf({0})"),
    ("compare", ("bool",), "T T T", "({0} && {1}); ({0} || {1}); ({0} != {1})"),
    ("compare", ("bool",), "T T", "(!{0}); (!{0})"),
    ("quad", _NUMBERS, "T T", "subgroupQuadSwapHorizontal({0}); subgroupQuadSwapDiagonal({0})"),
    ("quad", _NUMBERS, "T T", "subgroupQuadBroadcast({0}, 1u); subgroupShuffleXor({0}, 8u)"),
    ("subgroup", ("float", *_WORDS), "T T", "subgroupBroadcastFirst({0}); subgroupBroadcast({0}, 3u)"),
    ("subgroup", ("float", *_WORDS), "T T", "subgroupAdd({0}); subgroupMax({0}); subgroupInclusiveAdd({0})"),
    ("subgroup", ("bool",), "T T", "subgroupAny({0}); subgroupAll({0}); ({0} && subgroupElect())"),
    ("subgroup", ("uint",), "T bool", "subgroupBallot({0}).x"),
    ("subgroup", ("uint",), "T T", "({0} + gl_SubgroupInvocationID)"),
    ("derivatives", ("float",), "T T", "dFdx({0}); dFdyFine({0})"),
    ("reinterpret", ("float",), "uint T", "floatBitsToUint({0})"),
    ("reinterpret", ("float",), "T uint", "uintBitsToFloat({0}); unpackHalf2x16({0}).x; unpackHalf2x16({0}).y"),
    ("reinterpret", ("float",), "T uint", "unpackUnorm4x8({0}).y"),
    ("reinterpret", ("float",), "uint T T", "packHalf2x16(vec2({0}, {1}))"),
    ("reinterpret", ("float",), "T T", "unpackHalf2x16(packHalf2x16(vec2({0}, 0.0))).x"),
    ("reinterpret", ("float16_t",), "uint16_t T", "float16BitsToUint16({0})"),
    ("reinterpret", ("float16_t",), "T uint16_t", "uint16BitsToFloat16({0})"),
    ("reinterpret", ("uint16_t",), "uint T T", "pack32(u16vec2({0}, {1}))"),
    ("reinterpret", ("uint8_t",), "uint16_t T T", "pack16(u8vec2({0}, {1}))"),
    ("reinterpret", ("uint8_t",), "T uint", "unpack8({0}).y; unpack8({0}).w"),
    ("reinterpret", ("uint64_t",), "T uint uint", "pack64(u32vec2({0}, {1}))"),
    ("reinterpret", ("uint64_t",), "uint T", "unpack32({0}).y"),
    *(("convert", tuple(t for t in _SCALARS if t != name), f"T {name}", "T({0})") for name in _SCALARS),
    *(("convert", (pair,), f"T {half} {half}", "T({0}, {1})") for pair, half in _PAIRS.items()),
    *(("convert", (pair,), f"{half} T", "{0}.x; {0}.y") for pair, half in _PAIRS.items()),
    ("swizzle", tuple(_PAIRS), "T T", "{0}.yx; {0}.xx; {0}.yy"),
    ("swizzle", ("f16vec2", "i16vec2"), "T T", "({0} * T(1, -1)); ({0} * T(-1, 1))"),
]
_SCANNED = ("Add", "Mul", "Min", "Max")
_BELOW_THE_OPTIMISER: list[tuple[str, tuple[str, ...], str, str]] = [
    *(
        ("reductions", types, "T T", f"subgroup{how}{name}({{0}}{cluster})")
        for types, names in ((_SCALARS, _SCANNED), (tuple(t for t in _SCALARS if t in _INTEGERS), ("And", "Or", "Xor")))
        for name in names
        for how, cluster in (
            ("", ""),
            ("Inclusive", ""),
            ("Exclusive", ""),
            *(("Clustered", f", {n}u") for n in (2, 8, 32)),
        )
    ),
    ("shuffles", _NUMBERS, "T T uint", "subgroupShuffle({0}, {1} & 31u); subgroupShuffleXor({0}, {1} & 7u)"),
    ("shuffles", _NUMBERS, "T T", "subgroupShuffleUp({0}, 1u); subgroupShuffleDown({0}, 3u)"),
    ("shuffles", _NUMBERS, "T T", "subgroupShuffleXor({0}, 16u); subgroupShuffle({0}, gl_SubgroupInvocationID * 5u)"),
    ("shuffles", _SCALARS, "T T", "subgroupBroadcastFirst({0}); subgroupBroadcast({0}, 17u)"),
    ("long", tuple(t for t in _SCALARS if "64" not in t), "T T T", "({0} / {1})"),
    ("long", _WORDS, "T T T", "({0} % {1})"),
    ("long", _WORDS, "T T", "bitfieldReverse({0}); ({0} / T(7))"),
    ("long", ("float", "float16_t"), "T T", "sin({0}); log2({0}); inversesqrt({0}); ceil({0})"),
    ("long", ("float", "double", *_HALVES), "T T T T", "mix({0}, {1}, {2})"),
    ("long", ("double",), "T T", "floor({0}); fract({0}); sqrt({0}); sign({0}); roundEven({0})"),
    ("arrays", _SCALARS, "T T T T uint", "T[]({0}, {1}, {2}, T(3))[{3} & 3u]"),
]
"""What instruction selection and lowering expand, and the optimiser leaves alone."""
LOWERED_GROUPS = {"reductions": (4, 0.35), "shuffles": (3, 0.3), "long": (3, 0.3), "arrays": (1, 0.15)}
GROUPS = {
    "arithmetic": (12, 0.95),
    "modifiers": (7, 0.8),
    "fused": (2, 0.4),
    "order": (4, 0.45),
    "functions": (2, 0.2),
    "bits": (5, 0.6),
    "shifts": (4, 0.6),
    "fields": (5, 0.6),
    "saturation": (3, 0.25),
    "carries": (3, 0.3),
    "select": (3, 0.45),
    "compare": (1, 1.0),
    "quad": (4, 0.4),
    "subgroup": (2, 0.15),
    "derivatives": (3, 0.6),
    "convert": (5, 0.95),
    "reinterpret": (2, 0.4),
    "swizzle": (4, 0.9),
}
"""The weight of each within a shader, and the chance that a shader has it at all."""


def _steps() -> Iterator[Production]:
    for group, types, signature, templates in _GENERIC + _BELOW_THE_OPTIMISER:
        for name in types:
            result, *arguments = (name if word == "T" else word for word in signature.split())
            for template in templates.split("; "):
                yield Production(group, re.sub(r"\bT(?=[(\[])", name, template), result, tuple(arguments))


STEPS = tuple(_steps())
