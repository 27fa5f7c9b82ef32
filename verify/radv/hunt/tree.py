"""A generated shader as a tree, and its GLSL."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from verify.radv.driver.request import Stage


@dataclass(frozen=True, slots=True)
class Operation:
    type: str
    template: str
    """GLSL, with `{0}` and so on for the arguments. A constant or a built-in variable has none."""
    arguments: tuple["Expression", ...] = ()


@dataclass(frozen=True, slots=True)
class Name:
    type: str
    origin: Literal["lane", "uniform", "local"]
    """An input that differs from lane to lane, a push constant, or a variable."""
    number: int


Expression: TypeAlias = Operation | Name


@dataclass(frozen=True, slots=True)
class Define:
    name: Name
    value: Expression
    is_precise: bool = False


@dataclass(frozen=True, slots=True)
class Use:
    """A simple statement: an assignment, a store, a discard."""

    template: str
    """GLSL, with `{0}` for the value and `{name}` for the variable. `{output}` is a new place in the buffer."""
    value: Expression
    name: Name | None = None


@dataclass(frozen=True, slots=True)
class Nest:
    """A branch or a loop."""

    template: str
    value: Expression
    body: tuple["Statement", ...]
    otherwise: tuple["Statement", ...] = ()


Statement: TypeAlias = Define | Use | Nest
STORE = "{output} = {0};"

CONTROLS = {
    "DenormPreserve": (4459, 4464),
    "DenormFlushToZero": (4460, 4465),
    "SignedZeroInfNanPreserve": (4461, 4466),
    "RoundingModeRTE": (4462, 4467),
    "RoundingModeRTZ": (4463, 4468),
}
"""SPIR-V's numbers for each execution mode and its capability."""


@dataclass(frozen=True, slots=True)
class ShaderTree:
    stage: Stage
    controls: tuple[tuple[str, int], ...]
    """Each float control with its width."""
    body: tuple[Statement, ...]
    threads: int = 64
    """The more a workgroup has, the fewer registers each gets."""


def statements(body: tuple[Statement, ...]) -> Iterator[Statement]:
    for statement in body:
        yield statement
        if isinstance(statement, Nest):
            yield from statements(statement.body + statement.otherwise)


def parts(expression: Expression) -> Iterator[Expression]:
    yield expression
    for argument in expression.arguments if isinstance(expression, Operation) else ():
        yield from parts(argument)


_EXTENSIONS = {
    r"(16|64|8)(_t|vec)|pack(16|32|8)": (
        "EXT_shader_explicit_arithmetic_types",
        "EXT_shader_16bit_storage",
        "EXT_shader_8bit_storage",
    ),
    "spirv_": ("EXT_spirv_intrinsics",),
    "subgroupQuad": ("KHR_shader_subgroup_quad",),
    "subgroupShuffle": ("KHR_shader_subgroup_shuffle",),
    r"subgroup(Ballot|Broadcast|InverseBallot)": ("KHR_shader_subgroup_ballot",),
    r"subgroup(Any|All)": ("KHR_shader_subgroup_vote",),
    "subgroupShuffle(Up|Down)": ("KHR_shader_subgroup_shuffle_relative",),
    r"subgroup(Inclusive|Exclusive)?(Add|Mul|Min|Max|And|Or|Xor)": ("KHR_shader_subgroup_arithmetic",),
    "subgroupClustered": ("KHR_shader_subgroup_clustered",),
    r"subgroupElect|gl_Subgroup": ("KHR_shader_subgroup_basic",),
    r"(?s)16_t.*subgroup|16vec.*subgroup": tuple(f"EXT_shader_subgroup_extended_types_{t}16" for t in ("float", "int")),
    r"(?s)8_t.*subgroup": ("EXT_shader_subgroup_extended_types_int8",),
    r"(?s)64_t.*subgroup": ("EXT_shader_subgroup_extended_types_int64",),
    r"demote|helperInvocationEXT": ("EXT_demote_to_helper_invocation",),
    r"\b(min3|max3|mid3)": ("AMD_shader_trinary_minmax",),
}
"""What a shader needs if its text has each pattern."""
_SATURATING = {"iaddSat": 5589, "uaddSat": 5590, "isubSat": 5595, "usubSat": 5596}
"""GLSL has no saturating arithmetic, but SPV_INTEL_shader_integer_functions2 has, and Mesa accepts it."""
_DECLARATIONS = {
    "gl_LocalInvocationIndex": "layout(local_size_x = {threads}) in;",
    "= index;": "layout(location = 0) flat in uint index;",
    "carry": "uint carry, low;",
    "varying0": "layout(location = 1) in vec2 varying0;",
    "color": "layout(location = 0) out vec4 color;",
}
_LETTERS = {"lane": "a", "uniform": "k", "local": "t"}


class _Writer:
    def __init__(self) -> None:
        self.names: dict[Name, str] = {}
        self.outputs: list[str] = []
        self.prototypes: dict[str, None] = {}

    def expression(self, expression: Expression) -> str:
        if isinstance(expression, Name):
            count = sum(name.origin == expression.origin for name in self.names)
            name = self.names.setdefault(expression, f"{_LETTERS[expression.origin]}{count}")
            return f"src[i].{name}" if expression.origin == "lane" else name
        if number := _SATURATING.get(function := expression.template.partition("(")[0]):
            extension = 'extensions = ["SPV_INTEL_shader_integer_functions2"], capabilities = [5584]'
            signature = f"{expression.type} {function}({expression.type} a, {expression.type} b)"
            self.prototypes[f"spirv_instruction({extension}, id = {number}) {signature};"] = None
        return expression.template.format(*map(self.expression, expression.arguments))

    def body(self, body: tuple[Statement, ...], indent: str) -> Iterator[str]:
        for statement in body:
            value = self.expression(statement.value)
            if value.startswith("(") and "carry" not in value:
                value = _without_outer_brackets(value)
            if isinstance(statement, Define):
                name = self.expression(statement.name)
                yield f"{indent}{'precise ' * statement.is_precise}{statement.name.type} {name} = {value};"
            elif isinstance(statement, Use):
                output, variable = f"out{len(self.outputs)}", statement.name and self.expression(statement.name)
                self.outputs += [f"{statement.value.type} {output};"] * (statement.template == STORE)
                yield indent + statement.template.format(value, name=variable, output=f"dst[i].{output}")
            else:
                yield f"{indent}{statement.template.format(value)} {{"
                yield from self.body(statement.body, f"{indent}    ")
                if statement.otherwise:
                    yield f"{indent}}} else {{"
                    yield from self.body(statement.otherwise, f"{indent}    ")
                yield f"{indent}}}"

    def members(self, origin: str) -> str:
        return " ".join(f"{name.type} {text};" for name, text in self.names.items() if name.origin == origin)


def _without_outer_brackets(text: str) -> str:
    depth = 0
    for character in text[:-1]:
        depth += (character == "(") - (character == ")")
        if not depth:
            return text
    return text[1:-1]


def to_glsl(tree: ShaderTree) -> str:
    """With only the declarations and extensions that it uses."""
    writer = _Writer()
    index = "gl_LocalInvocationIndex" if tree.stage == "comp" else "index"
    main = "\n".join(("void main() {", f"    uint i = {index};", *writer.body(tree.body, "    "), "}"))
    lines = [
        f'spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [{CONTROLS[control][1]}], '
        f"{CONTROLS[control][0]}, {bits}); // {control}"
        for control, bits in tree.controls
    ]
    lines += [
        *writer.prototypes,
        *(line.format(threads=tree.threads) for word, line in _DECLARATIONS.items() if word in main),
    ]
    if members := writer.members("uniform"):
        lines.append(f"layout(push_constant) uniform Constants {{ {members} }};")
    if members := writer.members("lane"):
        lines += [f"struct In {{ {members} }};", "layout(std430, binding = 0) readonly buffer Src { In src[]; };"]
    if members := " ".join(writer.outputs):
        lines += [f"struct Out {{ {members} }};", "layout(std430, binding = 1) writeonly buffer Dst { Out dst[]; };"]
    text = "\n".join((*lines, main))
    extensions = (name for pattern, names in _EXTENSIONS.items() if re.search(pattern, text) for name in names)
    return "\n".join(("#version 460", *(f"#extension GL_{name} : require" for name in extensions), text, ""))
