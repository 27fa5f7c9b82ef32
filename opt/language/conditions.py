"""The guards of a one-line rule. They are spelt as the columns of `wavecheck explain` are."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, product
from math import prod

from ir.aco.liberties import FLOAT_FLAGS, Permit
from ir.aco.program import Program
from ir.errors import InputError, unknown
from ir.isa.mode import FloatMode, field_suffix
from ir.isa.opcodes import STAND_INS, find_opcode
from ir.isa.target import parse_target
from opt.language.call_syntax import split, variables_in
from opt.language.guards import Case, Guard, needs, ordered, when, where

_GENERATION = re.compile(r"(?:gfx *(>=|<=|==|<|>) *)?(gfx[\d._]+)(\+|-gfx[\d._]+)?", re.IGNORECASE)
_KEY = r"(no-contract|no-reassoc|\w{5,})"
_SETTING = re.compile(rf"{_KEY} *(!=|==?) *(\w+(?:\|\w+)*)")
_NOT = re.compile(rf"(?:! ?|not )\(?{_KEY}\)?")
_ORDERED = re.compile(r"ordered\( *[#$]?(\w+) *, *[#$]?(\w+) *\)")
_HARDWARE = {"denorm32": 32, "denorm16_64": 16, "round32": 32, "round16_64": 16}
_FLAG_PERMITS = {
    name: tuple(permit for permit in Permit if permit.forbidden_by == {flag}) for name, flag in FLOAT_FLAGS.items()
}
_PERMITS = {"precise": (Permit.CONTRACT,), **_FLAG_PERMITS} | {
    f"{flag}{suffix}": permits
    for suffix in ("32", "16_64")
    for flag, permits in (
        ("must_flush_denorms", (Permit.DENORMAL,)),
        ("preserve_signed_zero_inf_nan", (Permit.SIGNED_ZERO, Permit.ZERO_PRODUCT)),
    )
}
_KEYS = (*_HARDWARE, "fused_mad_mix", *_PERMITS)
_SPELLINGS = {key.lower().replace("-", "_"): key for key in _KEYS}
_JOINT_FLAGS = re.compile(r"((?:Sz|Inf|NaN){2,3})Preserve", re.IGNORECASE)
_NAMES_SETTING = re.compile(rf"\b(gfx\d|({'|'.join([*_KEYS, *_SPELLINGS, _JOINT_FLAGS.pattern])})\b)", re.IGNORECASE)
_AND, _OR = r" and |&&", r" or |\|\|"
_MOST_ALTERNATIVES, _DEEPEST = 64, 32


def alternatives(guard: str) -> list[list[str]]:
    """The lists of conditions of which one must be met. A comma binds least, then `or`, then `and`."""
    if guard.count("(") > _DEEPEST and _NAMES_SETTING.search(guard):
        raise InputError("the guard has too many brackets")
    return _all_of(split(guard, ","))


def _all_of(parts: Iterable[str]) -> list[list[str]]:
    ways = list(map(_ways, parts))
    if prod(map(len, ways)) > _MOST_ALTERNATIVES:
        raise InputError(f"the guard can be met in more than {_MOST_ALTERNATIVES} ways; prove it in parts")
    found = {frozenset(way): way for way in (list(dict.fromkeys(chain(*chosen))) for chosen in product(*ways))}
    return [way for key, way in found.items() if not any(other < key for other in found)]


def _ways(text: str) -> list[list[str]]:
    """Between conditions on constants, `or` is part of one expression."""
    both = split(text, _AND)
    if any(len(split(part, _OR)) > 1 and _NAMES_SETTING.search(part) for part in both):
        return [way for part in split(text, _OR) for way in _ways(part)]
    if len(both) > 1:
        return _all_of(both)
    return alternatives(text[1:-1]) if _NAMES_SETTING.search(text) and text[0] + text[-1] == "()" else [[text]]


def marked(arithmetic: str) -> str:
    """With a `$` before each constant."""
    names = variables_in(arithmetic)
    return re.sub(r"[#$%]?\b([A-Za-z_]\w*)", lambda found: "$" * (found[1] in names) + found[1], arithmetic)


def _as_setting(condition: str) -> re.Match[str] | None:
    return _SETTING.fullmatch(_NOT.sub(r"\1=0", condition) if _NOT.fullmatch(condition) else condition)


def constants_in(conditions: Iterable[str]) -> Iterator[str]:
    for condition in conditions:
        if found := _ORDERED.fullmatch(condition):
            yield from found.groups()
        elif (flag := _spelt(condition.strip("()"))) in _PERMITS:
            raise _only_absent(flag)
        elif not (_GENERATION.fullmatch(condition) or _as_setting(condition)):
            if not re.search(r"[<>=&(]", condition):
                examples = "gfx9+, denorm32=flush, !SzPreserve, k < 24 or ordered(low, high)"
                raise InputError(f"cannot read the condition '{condition}'; expected one like {examples}")
            yield from variables_in(condition)


def parse_guards(conditions: Iterable[str], pattern: Program) -> Iterator[Guard]:
    for condition in conditions:
        if found := _GENERATION.fullmatch(condition):
            yield _generations(condition, *found.groups())
        elif found := _ORDERED.fullmatch(condition):
            yield ordered(f"${found[1]}", f"${found[2]}")
        elif found := _as_setting(condition):
            joint = _JOINT_FLAGS.fullmatch(found[1])
            for key in [f"{x}Preserve" for x in re.findall("(?i)Sz|Inf|NaN", joint[1])] if joint else [found[1]]:
                yield from _setting(condition, pattern, _spelt(key), found[2], found[3])
        else:
            yield where(marked(condition))


def _spelt(key: str) -> str:
    return _SPELLINGS.get(key.lower().replace("-", "_"), key)


def _only_absent(flag: str) -> InputError:
    return InputError(f"{flag} only takes liberties away, so a guard can only ask for {flag}=0, or !{flag}")


def _generations(name: str, comparison: str | None, first: str, rest: str | None) -> Guard:
    gfx = parse_target(first).gfx
    bounds = {"+": (gfx, 999), ">=": (gfx, 999), ">": (gfx + 1, 999), "<=": (0, gfx), "<": (0, gfx - 1)}
    last = parse_target(rest[1:]).gfx if rest and rest != "+" else gfx
    low, high = bounds.get(comparison or rest or "", (gfx, last))
    return when(name, lambda case: low <= case.gfx <= high)


def _setting(name: str, pattern: Program, key: str, comparison: str, text: str) -> Iterator[Guard]:
    if key not in _KEYS:
        raise unknown("condition", key, _KEYS)
    if key in _PERMITS:
        if (comparison, text) not in (("=", "0"), ("==", "0"), ("!=", "1")):
            raise _only_absent(key)
        for permit in _PERMITS[key]:
            guard = needs(permit, *_float_temps(pattern, key))
            yield replace(guard, name=f"!{key}") if key in FLOAT_FLAGS else guard
        return
    values = [getattr(FloatMode().updated({key: value}), key) for value in text.split("|")]

    def value_in(case: Case) -> str | bool:
        if key not in _HARDWARE:
            return case.fused_mad_mix
        return case.denorm(_HARDWARE[key]) if key.startswith("denorm") else case.rounding(_HARDWARE[key])

    yield when(name, lambda case: (value_in(case) in values) != (comparison == "!="))


def _float_temps(pattern: Program, flag: str) -> Iterator[str]:
    """The results of the instructions that the flag speaks of."""
    for instruction in pattern.instructions():
        opcode = find_opcode(instruction.opcode)
        suffixes = [field_suffix(type_.bits) for type_ in (*opcode.results, *opcode.operands) if type_.is_float]
        if flag in FLOAT_FLAGS and instruction.opcode in STAND_INS:
            continue
        if suffixes and (flag in ("precise", *FLOAT_FLAGS) or opcode.is_mix or flag.endswith(tuple(suffixes))):
            yield instruction.definitions[0].temp.name or ""
