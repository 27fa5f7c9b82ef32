"""Expressions as ACO's commit titles spell them: `v_max_f32(a, -v_min_f32(b, 1.0)) clamp`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ir.errors import InputError

_NUMBER = re.compile(r"-?(0[xX][0-9a-fA-F]+|\d+(\.\d+)?(e[-+]?\d+)?)|1/\(2\*PI\)")
_VARIABLE = re.compile(r"([#$%]?)([A-Za-z_]\w*)(\.[xy]{2})?")
_ARITHMETIC = re.compile(r"[-+*&|^~<>]")
_CONSTANT_FUNCTIONS = ("popcount", "trailing_zeros", "signed")
_DEEPEST = 32
_SYNONYMS = {"fneg": "neg", "fabs": "abs", "sat": "clamp", "fsat": "clamp", "saturate": "clamp"}


@dataclass(frozen=True, slots=True)
class Leaf:
    kind: str
    """`variable`, `constant` (a variable that stands for one), `number`, or `arithmetic` on constants."""
    text: str


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: tuple["Argument", ...]
    modifiers: str = ""


@dataclass(frozen=True, slots=True)
class Argument:
    """A leaf or a call, with the modifiers of the operand that reads it."""

    source: Leaf | Call
    neg: bool = False
    abs: bool = False
    half: str = ""
    swizzle: str = ""

    @property
    def is_plain(self) -> bool:
        return self == Argument(self.source)

    def walk(self) -> Iterator["Argument"]:
        yield self
        for argument in self.source.arguments if isinstance(self.source, Call) else ():
            yield from argument.walk()


def _depths(text: str) -> Iterator[int]:
    """After each character."""
    depth = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        yield depth


def split(text: str, separator: str) -> list[str]:
    """At the matches of a regular expression that lie outside all brackets."""
    depths = list(_depths(text))
    cuts = [found.span() for found in re.finditer(separator, text) if not depths[found.start()]]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(text)]
    return [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def variables_in(arithmetic: str) -> list[str]:
    names = re.findall(r"(?<![\w.])[A-Za-z_]\w*", arithmetic)
    return [name for name in names if name not in (*_CONSTANT_FUNCTIONS, "and", "or", "not")]


def parse_value(text: str) -> Argument:
    text = text.strip()
    depths = list(_depths(text))
    if not text:
        raise InputError("an operand is missing")
    if min(depths) < 0 or depths[-1]:
        raise InputError(f"the brackets do not match in {text}")
    if max(depths) > _DEEPEST or text.startswith("-" * _DEEPEST):
        raise InputError("the rule is nested too deeply")
    if "..." in text:
        raise InputError("write out the operands that ... stands for")
    if _NUMBER.fullmatch(number := re.sub(r"^(-?\d+\.\d+)f$", r"\1", text)):
        return Argument(Leaf("number", number))
    if re.search(r"^[^(]*(\w/\w|<\w+>)", text):
        raise InputError(f"cannot read {text}; give one case, or a family in braces such as v_{{min,max}}_f32")
    if re.fullmatch(r"[vsp]_\w+", text):
        raise InputError(f"{text} needs its operands, as in {text}(a, b)")
    if found := _VARIABLE.fullmatch(text):
        kind = "constant" if found[1] in ("#", "$") else "variable"
        return Argument(Leaf(kind, found[2]), swizzle=found[3] or "")
    if text[0] == text[-1] == "|":
        return _wrapped("abs", parse_value(text[1:-1]))
    if text[0] == "-" and (inner := parse_value(text[1:])).source != Leaf("arithmetic", text[1:].strip()):
        return _wrapped("neg", inner)
    if (found := re.match(r"(\w+) *\(", text)) and found[1] not in _CONSTANT_FUNCTIONS:
        end = depths.index(0, found.end())
        return _call(found[1], text[found.end() : end], text[end + 1 :].strip())
    if re.search(r"\b[vsp]_\w", text) or not (_ARITHMETIC.search(text) or text.startswith(_CONSTANT_FUNCTIONS)):
        raise InputError(f"cannot read {text}; an instruction is written as a call, such as v_add_f32(a, b)")
    return Argument(Leaf("arithmetic", text))


def _call(name: str, inside: str, rest: str) -> Argument:
    arguments = tuple(map(parse_value, split(inside, ","))) if inside.strip() else ()
    name = _SYNONYMS.get(name, name)
    if name in ("neg", "abs", "hi", "lo", "clamp"):
        if len(arguments) != 1 or rest:
            raise InputError(f"{name}() takes one operand, and nothing follows it")
        return _wrapped(name, arguments[0])
    if re.fullmatch(r"\.[xy]{2}", rest):
        return Argument(Call(name, arguments), swizzle=rest)
    rest = re.sub(r"(?:omod[:=]?|\*) *(2|4|0\.5)(?:\.0)?\b", r"*\1", rest)
    if re.search(r"^[-+]|\(", rest):
        raise InputError(f"cannot read {rest}; only modifiers such as clamp or *2 may follow a call")
    return Argument(Call(name, arguments, rest))


def _wrapped(modifier: str, value: Argument) -> Argument:
    if modifier == "neg":
        return replace(value, neg=not value.neg)
    if modifier == "abs":
        return replace(value, neg=False, abs=True)
    if modifier != "clamp":
        if not value.is_plain:
            raise InputError(f"{modifier}() goes inside neg and abs")
        return replace(value, half=modifier)
    if not (value.is_plain and isinstance(value.source, Call)):
        raise InputError("clamp is a modifier of an instruction; to saturate a value, write v_med3_f32(0, 1.0, a)")
    return Argument(replace(value.source, modifiers=f"{value.source.modifiers} clamp".strip()))
