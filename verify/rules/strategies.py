"""Programs that a rule may match, as hypothesis draws them. numpy fills in the lanes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from hypothesis import strategies as st

from ir.aco.program import PRECISE, Block, Program, Source
from ir.isa.constants import INLINE_FLOATS, Constant
from ir.isa.dpp import Dpp
from ir.isa.mode import DENORM_MODES, ROUND_MODES, FloatMode
from ir.isa.opcodes import find_opcode
from ir.isa.target import GENERATIONS, Gfx
from ir.isa.types import Type
from opt.language.constants import bits_of
from opt.language.declaration import Rule
from opt.language.expressions import CONSTANT_PREFIX
from opt.language.guards import Guard
from opt.language.pattern import Pattern
from verify.rules.instances import (
    Dressing,
    Form,
    has_any_dpp,
    instantiate,
    operand_forms,
    output_forms,
    read_class,
    real_readers,
)
from verify.testing.samples import special_floats, special_integers

T = TypeVar("T")


def mostly(common: st.SearchStrategy[T], rare: st.SearchStrategy[T]) -> st.SearchStrategy[T]:
    return st.integers(0, 3).flatmap(lambda n: rare if n == 3 else common)


_denorms = mostly(st.sampled_from(("flush", "keep")), st.sampled_from(DENORM_MODES))
_roundings = mostly(st.just("ne"), st.sampled_from(ROUND_MODES))
_seldom = mostly(st.just(False), st.booleans())
modes = st.builds(
    FloatMode,
    denorm32=_denorms,
    denorm16_64=_denorms,
    round32=_roundings,
    round16_64=_roundings,
    preserve_signed_zero_inf_nan32=_seldom,
    preserve_signed_zero_inf_nan16_64=_seldom,
    must_flush_denorms32=st.booleans(),
    must_flush_denorms16_64=st.booleans(),
    fused_mad_mix=mostly(st.none(), st.booleans()),
)
flags = mostly(
    st.just(frozenset()), st.just(PRECISE) | st.frozensets(st.sampled_from(sorted(PRECISE | {"Sz", "Inf", "NaN"})))
)

_masks = mostly(st.just(0xF), st.integers(0, 0xF))
_controls = st.one_of(
    st.tuples(st.just("quad_perm"), st.tuples(*[st.integers(0, 3)] * 4)),
    st.tuples(
        st.sampled_from(("row_shl", "row_shr", "row_ror", "row_share", "row_xmask")), st.tuples(st.integers(1, 15))
    ),
    st.tuples(st.sampled_from(("row_mirror", "row_half_mirror")), st.just(())),
    st.tuples(st.sampled_from(("wave_shl", "wave_rol", "wave_shr", "wave_ror")), st.just((1,))),
    st.tuples(st.just("row_bcast"), st.sampled_from(((15,), (31,)))),
)
dpps = st.one_of(
    st.builds(lambda control, rows, banks: Dpp(control[0], control[1], rows, banks), _controls, _masks, _masks),
    st.builds(Dpp, st.just("dpp8"), st.tuples(*[st.integers(0, 7)] * 8)),
)


@cache
def _constants(type_: Type) -> list[Constant]:
    if type_.is_float:
        literals = [x >> max(type_.bits - 32, 0) for x in special_floats(type_.bits)]
    else:
        literals = list(special_integers(min(max(type_.bits, 8), 32)))
    floats = INLINE_FLOATS if type_.bits > 8 else ()
    return [Constant(text) for text in ("0", "1", "-3", "7", "64", *floats, *map(hex, literals))]


def constants(type_: Type) -> st.SearchStrategy[Constant]:
    return st.sampled_from(_constants(type_))


def _wanted_constants(name: str, type_: Type, guards: Sequence[Guard]) -> st.SearchStrategy[Constant]:
    """Mostly those that meet the conditions on this constant alone, which few do by chance."""
    conditions = [g.condition for g in guards if g.condition and g.condition.names == {name}]
    mask = (1 << type_.bits * type_.count) - 1
    fitting = [c for c in _constants(type_) if all(x.value({name: bits_of(c, type_) & mask}) for x in conditions)]
    return mostly(st.sampled_from(fitting), constants(type_)) if conditions and fitting else constants(type_)


@st.composite
def dressings(draw: st.DrawFn, pattern: Pattern, gfx: Gfx, guards: Sequence[Guard] = ()) -> Dressing:
    operands: dict[str, dict[str, Any]] = {}
    scalars, reader = set(), None
    for name, forms in operand_forms(pattern).items():
        operands[name] = dict(draw(st.sampled_from([{}, {}, {}, *forms]))) if forms else {}
    for name, type_ in pattern.types.items():
        kind = draw(st.sampled_from(["vgpr"] * 8 + ["sgpr", "constant"]))
        if name.startswith(CONSTANT_PREFIX) or (kind == "constant" and type_.bits and type_.kind != "copy"):
            operands.setdefault(name, {})["source"] = draw(_wanted_constants(name, type_, guards))
        elif kind == "sgpr" and pattern.variables[name].reg_class.size % 4 == 0:
            scalars.add(name)
    if pattern.reader:
        readers = real_readers(pattern.reader, read_class(pattern), pattern.before.wave)
        present = [forms for forms in readers if gfx in find_opcode(forms[0].opcode).generations]
        if readers := present or readers:
            chosen = draw(st.sampled_from(readers))
            reader = draw(st.sampled_from([chosen[0], *chosen]))
    outputs = output_forms(pattern)
    output = draw(mostly(st.just({}), st.sampled_from([{}, *outputs]))) if outputs else {}
    return Dressing(operands, frozenset(scalars), draw(_routes(gfx)) if has_any_dpp(pattern) else {}, output, reader)


@st.composite
def _routes(draw: st.DrawFn, gfx: Gfx) -> Form:
    dpp = draw(dpps)
    return {
        "dpp": dpp if dpp.exists_on(gfx) else Dpp("row_mirror"),
        "bound_ctrl": not dpp.is_dpp8 and not draw(_seldom),
        "fetch_inactive": gfx >= Gfx.GFX10 and draw(st.booleans()),
    }


@st.composite
def programs(draw: st.DrawFn, rule: Rule) -> Source:
    """An instance of one of the rule's patterns, with any operands, flags, mode and target. The guards have no say."""
    rewrite = draw(st.sampled_from(rule.rewrites))
    used = [find_opcode(i.opcode) for i in rewrite.pattern(64).before.instructions()]
    if not draw(_seldom):
        used += (find_opcode(i.opcode) for i in rewrite.pattern(64).after.instructions())
    targets = [target for target in reversed(GENERATIONS) if all(opcode.exists_on(target) for opcode in used)]
    target = draw(st.sampled_from(targets or GENERATIONS))
    pattern = rewrite.pattern(draw(st.sampled_from((64, 32))) if target.gfx >= Gfx.GFX10 else 64)
    program = instantiate(pattern, draw(dressings(pattern, target.gfx, rewrite.guards)))
    start, *rest = program.instructions()
    flagged = [replace(i, definitions=tuple(replace(d, flags=draw(flags)) for d in i.definitions)) for i in rest]
    program = Program((Block((start, *flagged), draw(modes)),), program.wave, dialect=rewrite.dialect)
    return Source(program, None, (target,), file=rule.name, mesa=str(rewrite.dialect))
