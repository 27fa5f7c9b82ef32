"""The guards of a one-line rule. They are spelt as the columns of `wavecheck explain` are."""

import re
from collections.abc import Iterable, Iterator

from ir.aco.liberties import Permit
from ir.aco.program import Program
from ir.errors import InputError, unknown
from ir.isa.mode import FloatMode, field_suffix
from ir.isa.opcodes import find_opcode
from ir.isa.target import parse_target
from opt.language.call_syntax import variables_in
from opt.language.guards import Case, Guard, needs, ordered, when, where

_GENERATION = re.compile(r"(?:gfx *(>=|<=|==|<|>) *)?(gfx[\d._]+)(\+|-gfx[\d._]+)?", re.IGNORECASE)
_SETTING = re.compile(r"(\w{5,}) *(!=|==?) *([\w|]+)")
_NOT = re.compile(r"(?:!|not )\(?(\w{5,})\)?")
_ORDERED = re.compile(r"ordered\( *[#$]?(\w+) *, *[#$]?(\w+) *\)")
_HARDWARE = {"denorm32": 32, "denorm16_64": 16, "round32": 32, "round16_64": 16}
_PERMITS = {"precise": (Permit.CONTRACT,)} | {
    f"{flag}{suffix}": permits
    for suffix in ("32", "16_64")
    for flag, permits in (
        ("must_flush_denorms", (Permit.DENORMAL,)),
        ("preserve_signed_zero_inf_nan", (Permit.SIGNED_ZERO, Permit.ZERO_PRODUCT)),
    )
}
_KEYS = (*_HARDWARE, "fused_mad_mix", *_PERMITS)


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
        elif not (_GENERATION.fullmatch(condition) or _as_setting(condition)):
            if not re.search(r"[<>=&(]", condition):
                examples = "gfx9+, denorm32=flush, precise=0, k < 24 or ordered(low, high)"
                raise InputError(f"cannot read the condition '{condition}'; expected one like {examples}")
            yield from variables_in(condition)


def parse_guards(conditions: Iterable[str], pattern: Program) -> Iterator[Guard]:
    for condition in conditions:
        if found := _GENERATION.fullmatch(condition):
            yield _generations(condition, *found.groups())
        elif found := _ORDERED.fullmatch(condition):
            yield ordered(f"${found[1]}", f"${found[2]}")
        elif found := _as_setting(condition):
            yield from _setting(condition, pattern, *found.groups())
        else:
            yield where(marked(condition))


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
            raise InputError(f"{key} only takes liberties away, so a guard can only ask for {key}=0")
        yield from (needs(permit, *_float_temps(pattern, key)) for permit in _PERMITS[key])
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
        if suffixes and (flag == "precise" or opcode.is_mix or flag.endswith(tuple(suffixes))):
            yield instruction.definitions[0].temp.name or ""
