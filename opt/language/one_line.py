"""A rule in one line: `v_and(a, v_not(b)) -> v_bfi_b32(b, 0, a)`, and perhaps `if` and its guards."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, product

from ir.aco.syntax import float_bits
from ir.api import public
from ir.errors import InputError, unknown
from ir.isa.opcodes import OPCODES, Opcode
from ir.isa.types import Type
from opt.language.call_syntax import Argument, Call, Leaf, parse_value, split, variables_in
from opt.language.conditions import alternatives, constants_in, marked, parse_guards
from opt.language.declaration import Rewrite, Rule

_ARROW = re.compile(r"->|=>|→")
_TITLE = re.compile(r"^(/?\*|//)? *(aco\S*: *)?((optimi[sz]e|combine|fuse|fold) +(?!\())?| *\*/")
_CHOICE = re.compile(r"\{(\w*(?:,\w*)+)\}|(?<=_)\[([a-z]{2,3})\]")
_TYPES = ("f32", "b32", "u32", "i32")
_WORD = Type("b", 32)


def is_one_line(text: str) -> bool:
    """Whether this is meant as a rule, rather than as the name of one."""
    return bool(_ARROW.search(text) or re.match(r"\w+\(", text))


@public
def parse_rule(text: str) -> Rule:
    """The rule that one line states. It is its own name."""
    name = " ".join(text.split())
    line = _TITLE.sub("", name)
    line = re.sub(r"^(gfx[\d._]+): *(.*)", r"\2 if \1+", line, flags=re.IGNORECASE)
    choices = {found[0]: (found[1] or ",".join(found[2])).split(",") for found in _CHOICE.finditer(line)}
    rewrites: list[Rewrite] = []
    for picks in product(*choices.values()):
        member = line
        for choice, pick in zip(choices, picks, strict=True):
            member = member.replace(choice, pick)
        rewrites += _rewrites(member)
    for rewrite in rewrites:
        rewrite.pattern(64)
    return Rule(name, "A rule given in one line.", lambda: rewrites)


def _rewrites(line: str) -> Iterator[Rewrite]:
    """One for each way to meet its guard."""
    body, *tails = split(line, r" (if|when|on) ")
    sides = _ARROW.split(body)
    if len(sides) != 2 or not all(side.strip() for side in sides):
        raise InputError("a rule is a pattern, then ->, then a replacement; in a shell, put it in single quotes")
    for conditions in alternatives(", ".join(tails)) if tails else [[]]:
        text = "=>".join(sides)
        if not re.search(r"%\w+ *=", body):
            text = _Translation(parse_value(sides[0]), parse_value(sides[1]), conditions).text
        yield Rewrite(text, tuple(parse_guards(conditions, Rewrite(text, ()).pattern(64).before)))


def _completions(name: str) -> list[Opcode]:
    """The opcodes that a name may stand for, with its `v_` or its type left out."""
    stem = name.lower() if re.match(r"(?i)([vsp]|nir)_", name) else f"v_{name.lower()}"
    if stem in OPCODES:
        return [OPCODES[stem]]
    typed = re.compile(rf"{stem}(_[bfiu]\d+){{1,2}}")
    if found := [opcode for opcode in OPCODES.values() if typed.fullmatch(opcode.name)]:
        return found
    raise unknown("opcode", stem, OPCODES)


def _resolved(calls: Sequence[Call]) -> dict[str, Opcode]:
    """A type that is left out is that of the opcodes beside it, or else f32."""
    options = {call.name: _completions(call.name) for call in calls}
    certain = (found[0].name.removesuffix("_e64") for found in options.values() if len(found) == 1)
    stated = [name.rpartition("_")[2] for name in certain]
    floats = [suffix for suffix in stated if suffix[0] == "f"]
    reads_floats = [any(t.is_float for o in found for t in o.operands) for found in options.values()]
    is_integer = not floats and any(
        not reads and not re.search("cndmask|mov", name) for name, reads in zip(options, reads_floats, strict=True)
    )
    order = [*floats, *stated, *_TYPES[is_integer:]]
    resolved = {}
    for name, found in options.items():
        ranked = (o for suffix in order for o in found if re.search(rf"(?<!_[bfiu]\d\d)_{suffix}$", o.name))
        if (best := found[0] if len(found) == 1 else next(ranked, None)) is None:
            raise InputError(f"{name} may be {' or '.join(opcode.name for opcode in found)}; say which")
        resolved[name] = best
    return resolved


class _Translation:
    """Into the notation of rule files, where each instruction has a line."""

    def __init__(self, old: Argument, new: Argument, conditions: Sequence[str]) -> None:
        if not isinstance(old.source, Call):
            raise InputError("the left side must be an instruction, such as v_add_f32(a, b)")
        sources = [value.source for side in (old, new) for value in side.walk()]
        leaves = [source for source in sources if isinstance(source, Leaf)]
        self.opcodes: Mapping[str, Opcode] = _resolved([source for source in sources if isinstance(source, Call)])
        self.constants = {leaf.text for leaf in leaves if leaf.kind == "constant"} | set(constants_in(conditions))
        self.constants.update(name for leaf in leaves if leaf.kind == "arithmetic" for name in variables_in(leaf.text))
        bound = {value.source.text for value in old.walk() if isinstance(value.source, Leaf)}
        used = {leaf.text for leaf in leaves if leaf.kind == "variable"} | self.constants
        if stray := used - bound - {"exec"}:
            raise InputError(f"{min(stray)} is not on the left side")
        self.names = (name for number in count(1) if (name := f"t{number}") not in used)
        self.result = next(name for name in ("r", "result", *(f"r{n}" for n in range(len(used)))) if name not in used)
        self.root = self.opcodes[old.source.name]
        self.text = f"{self._side(old, is_pattern=True)} => {self._side(new, is_pattern=False)}"

    def _side(self, value: Argument, is_pattern: bool) -> str:
        self.is_pattern = is_pattern
        self.lines: list[str] = []
        self.temps: dict[Call | Leaf, str] = {}
        if isinstance(value.source, Call) and value.is_plain:
            self._instruction(value.source, self.result)
        else:
            self.lines.append(self._move(value))
        return "; ".join(self.lines)

    def _move(self, value: Argument) -> str:
        """The result of a side that is no instruction. neg and abs are what they do to the sign bit."""
        type_ = self.root.results[0] if self.root.results else _WORD
        size, sign = type_.size(64), 1 << max(type_.bits - 1, 0)
        source = self._operand(Argument(value.source), type_)
        if value.is_plain:
            if type_.is_lane_mask or self.root.is_salu:
                return f"%{self.result} = s_mov_{'lm' if type_.is_lane_mask else f'b{8 * size}'} {source}"
            copy = f"p_extract_vector {source}, 0" if size < 4 and source[0] in "%$" else f"p_parallelcopy {source}"
            return f"{_vgprs(size)}: %{self.result} = {copy}"
        if value.half or value.swizzle or not (type_.is_float and type_.count == 1 and size <= 4 and self.root.is_valu):
            raise InputError("around a whole side there may be only neg and abs, of an f16 or f32 in a VGPR")
        opcode, mask = ("xor", sign) if not value.abs else ("or", sign) if value.neg else ("and", sign - 1)
        return f"{_vgprs(size)}: %{self.result} = v_{opcode}_b32 {mask:#x}, {source}"

    def _instruction(self, call: Call, name: str) -> None:
        opcode = self.opcodes[call.name]
        if opcode.typed and len(call.arguments) != len(opcode.operands):
            raise InputError(f"{opcode.name} takes {len(opcode.operands)} operands, not {len(call.arguments)}")
        types = opcode.operands or [_WORD] * len(call.arguments)
        operands = ", ".join([self._operand(value, type_) for value, type_ in zip(call.arguments, types, strict=True)])
        results = ", ".join(f"%{temp}" for temp in (name, *(next(self.names) for _ in opcode.results[1:])))
        spelt = re.sub(r"_b\d\d$", "_lm", opcode.name) if self._on_masks(call) else opcode.name
        self.lines.append(f"{'v1: ' * (not opcode.typed)}{results} = {spelt} {operands} {call.modifiers}".strip())

    def _on_masks(self, call: Call) -> bool:
        """Whether it is scalar logic with no width, in a rule about compares."""
        is_logic = self.opcodes[call.name].is_salu and self.opcodes[call.name].name == f"{call.name}_b32"
        return is_logic and any(opcode.format == "VOPC" for opcode in self.opcodes.values())

    def _operand(self, value: Argument, type_: Type) -> str:
        source = value.source
        is_constant = isinstance(source, Leaf) and (source.kind == "arithmetic" or source.text in self.constants)
        if isinstance(source, Leaf) and is_constant and value.neg and not type_.takes_sign_modifiers:
            return self._operand(replace(value, source=Leaf("arithmetic", f"-({source.text})"), neg=False), type_)
        if (value.neg or value.abs) and not type_.takes_sign_modifiers:
            raise InputError(f"neg and abs are float modifiers, and one is on an operand of type {type_}")
        text = self._source(source, type_, value.is_plain)
        text = f"{value.half}({text})" if value.half else text
        text = f"|{text}|" if value.abs else text
        negated = f"neg({text})" if re.match(r"-?\d", text) else f"-{text}"
        return (negated if value.neg else text) + value.swizzle

    def _source(self, source: Call | Leaf, type_: Type, is_plain: bool) -> str:
        if isinstance(source, Call):
            if source not in self.temps:
                self.temps[source] = next(self.names)
                self._instruction(source, self.temps[source])
            return f"%{self.temps[source]}"
        if source.kind == "number":
            return _number(source.text, type_)
        if source.kind == "arithmetic":
            if self.is_pattern:
                raise InputError(
                    f"only the right side computes constants; to constrain one, add: if k == {source.text}"
                )
            return f"$({marked(source.text)})"
        name = source.text if source.text == "exec" else "%$"[source.text in self.constants] + source.text
        if is_plain or not self.is_pattern:
            return name
        # A pattern's variable takes in its operand's modifiers, so these are put on a copy of it.
        if source not in self.temps:
            self.temps[source] = next(self.names)
            self.lines.append(f"{_vgprs(max(type_.size(64), 4))}: %{self.temps[source]} = p_parallelcopy {name}")
        return f"%{self.temps[source]}"


def _vgprs(size: int) -> str:
    return f"v{size}b" if size % 4 else f"v{size // 4}"


def _number(text: str, type_: Type) -> str:
    """Where a float is read, people write 1 for 1.0. In ACO's dumps that is the integer, a denormal."""
    if type_.is_float and re.fullmatch(r"-?[1-9]\d*", text):
        raise InputError(f"{text} is an integer where a float is read; write {text}.0, or the bits in hex")
    if type_.is_float and re.fullmatch(r"-?0\.0+", text):
        return text.partition(".")[0]
    if type_.is_float and type_.count == 1 and type_.bits <= 32 and re.fullmatch(r"-?\d+\.\d+", text):
        return text if text.lstrip("-") in ("0.5", "1.0", "2.0", "4.0") else hex(float_bits(text, type_.bits))
    return text
