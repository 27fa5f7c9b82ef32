"""The last NIR of a shader and the program that ACO selected for it, as a pair."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from ir.aco.program import Source
from ir.limits import deep_recursion
from ir.nir.lift import images, lanes, memory, qualifiers, stages
from ir.nir.lift.arithmetic import translate_alu
from ir.nir.lift.builder import INTRINSICS, Builder, NoModelError, result_of
from ir.nir.lift.control import Control
from ir.nir.lift.limits import with_limits
from ir.nir.lift.quads import check_helper_lanes, in_broken_quads
from ir.nir.shader import Instr, Shader

__all__ = ["NirPair", "images", "lanes", "memory", "paired", "qualifiers", "stages"]


@dataclass(frozen=True, slots=True, kw_only=True)
class NirPair(Source):
    obstacles: tuple[tuple[int, str], ...]
    """The lines of the NIR that have no translation, and why. If there are any, `before` means nothing."""
    assumed: tuple[str, ...]


def _translate(b: Builder, x: Instr) -> None:
    if x.kind == "alu":
        translate_alu(b, x)
    elif x.kind == "const":
        b.values[result_of(x).index] = [b.constant(value, result_of(x).bits) for value in x.values]
    elif x.kind == "undef":
        b.define_as_undefined(result_of(x))
    elif x.kind == "tex":
        images.translate_texture(b, x)
    elif x.kind == "intrinsic" and x.name in INTRINSICS:
        INTRINSICS[x.name](b, x)
    else:
        raise NoModelError(f"NIR's {x.name}")


@deep_recursion()
def paired(source: Source, shaders: Sequence[Shader]) -> NirPair:
    """`source` has the program after instruction selection."""
    after, obstacles = source.before, dict[str, int]()
    b, before = Builder(shaders[-1], after, source.targets[0]), after

    def translate(x: Instr) -> None:
        b.line = x.line
        try:
            _translate(b, x)
        except NoModelError as error:
            obstacles.setdefault(str(error), x.line)
            if x.result:
                b.define_as_undefined(x.result)

    try:
        for what, is_so in {
            "two stages in one program": len(shaders) > 1,
            "a shader that is compiled in parts": b.hints.has("p_jump_to_epilog"),
            "a ray tracing stage": after.stage and "RT" in after.stage.software,
        }.items():
            if is_so:
                raise NoModelError(what)
        b.in_broken_quads = {x.line for x in in_broken_quads(b, b.shader.body)}
        check_helper_lanes(b, after)
        before = replace(after, blocks=Control(b, translate).run(after.blocks[0].mode), language="NIR")
    except NoModelError as error:
        obstacles.setdefault(str(error), b.line)
    if limits := {temp: most for temp, most in b.limits.items() if most < stages.NO_LIMIT}:
        b.assumed["that each argument is within the bound that NIR gives it"] = None
    if after.constant_data:
        b.assumed["the shader's table of constants, which NIR does not print"] = None
    pair = replace(source, before=with_limits(before, limits), after=with_limits(after, limits))
    shared = {x.name: getattr(pair, x.name) for x in fields(Source)}
    return NirPair(**shared, obstacles=tuple((line, why) for why, line in obstacles.items()), assumed=tuple(b.assumed))
