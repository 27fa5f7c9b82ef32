"""What some pseudo instructions mean once there is machine code, in terms of instructions that have a model.

Up to register allocation they only have to stay as they are. The checker itself knows the others.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ir.aco.interface import is_exec
from ir.aco.memory import MemoryFields, Scope
from ir.aco.program import EXEC, Block, Instruction, Operand, Program, RegClass, Temp, Undef
from ir.isa.dpp import Dpp
from ir.isa.target import Gfx, Target
from ir.machine.lift.build import BARE_SCC, bare, build, dwords, numbers
from ir.machine.lift.stretches import is_idle, is_null_export
from ir.machine.memory import DUAL_SOURCE_TARGETS

SPARE = 256
"""The VGPRs from here on are not the hardware's."""
_SCRATCH_ADDRESS = 0x7FFF0000
"""Added to the high dword of a scratch descriptor, it drops the swizzle bit and extends the address's sign."""
SHARES_VGPRS = ("p_bpermute_shared_vgpr", "p_bpermute_gfx10w64", "p_permlane64_shared_vgpr")


def _init_scratch(x: Instruction, program: Program, target: Target) -> Iterator[Instruction]:
    """From here on it stands for a write of one half of FLAT_SCRATCH."""
    if not (base := x.operands[0].temp):
        yield x
        return
    result = x.definitions[0].temp
    if program.stage and program.stage.hardware != "COMPUTE_SHADER":
        yield build(x, "s_load_dwordx2", [base_copy := bare(False, numbers(result)[0], 2)], base, 0)
        base = base_copy
    (low, high), (old_low, old_high) = dwords(result), dwords(base)[:2]
    yield build(x, "s_add_u32", [low, BARE_SCC], old_low, x.operands[1])
    yield build(x, "s_addc_u32", [high, BARE_SCC], old_high, _SCRATCH_ADDRESS, BARE_SCC)
    yield from (build(x, "p_init_scratch", [], half, temp) for half, temp in enumerate((low, high)))


def _interpolate(x: Instruction, program: Program, target: Target) -> Iterator[Instruction]:
    if len(x.definitions) > 1 or any(operand.temp for operand in x.operands[1:4]):
        # Mesa 22.3 has another form, which is not modelled.
        yield x
        return
    number, channel, how = (int(str(operand.source), 0) for operand in x.operands[1:4])
    result, loaded = x.definitions[0], bare(True, numbers(x.operands[0].temp)[0])
    load = build(x, "lds_param_load", [loaded], x.operands[-1])
    yield replace(load, memory=MemoryFields(attribute=(number, channel)))
    if len(x.operands) == 5:
        dpp = Dpp("quad_perm", tuple(how >> 2 * lane & 3 for lane in range(4)))
        yield replace(build(x, "v_mov_b32", [result.temp], loaded), dpp=dpp, bound_ctrl=True, fetch_inactive=True)
        return
    types = "f32" if result.temp.reg_class.size == 4 else "f16_f32"
    data, partial = Operand(loaded, half="hi" if how else None), dwords(result.temp)[0]
    yield build(x, f"v_interp_p10_{types}_inreg", [partial], data, x.operands[4], data)
    yield replace(build(x, f"v_interp_p2_{types}_inreg", [], data, x.operands[5], partial), definitions=(result,))


def _permute(x: Instruction, program: Program, target: Target) -> Iterator[Instruction]:
    operands = [operand for operand in x.operands if not (operand.temp and operand.temp.reg_class.linear)]
    if len(operands) != 3 or not (data := operands[1].temp) or not data.register:
        yield x
        return
    result = dwords(x.definitions[0].temp)[0]
    yield build(x, "p_bpermute_wave64", [result], operands[0], dwords(data)[0], operands[2])
    if byte := data.register.start % 4:
        yield build(x, "v_lshrrev_b32", [result], 8 * byte, result)


def _export_dual_source(x: Instruction, program: Program, target: Target) -> Iterator[Instruction]:
    """Of two lanes side by side, the first export has both colours of the even one, and the second those of the odd."""
    first, second, saved, odd, even, _ = x.writes()
    bits, exec_ = program.wave, bare(False, EXEC, program.wave // 32)
    if not x.masks:
        yield build(x, "p_parallelcopy", [saved], exec_)
        yield build(x, f"s_wqm_b{bits}", [exec_, BARE_SCC], exec_)
    yield from (build(x, "s_mov_b32", [half], 0x55555555) for half in dwords(even))
    yield build(x, f"s_not_b{bits}", [odd, BARE_SCC], even)
    colours = [(a, b) if a.temp or b.temp else None for a, b in zip(x.operands[:4], x.operands[4:8], strict=True)]
    exports = []
    for name, results, own, step in (("mrt21", dwords(first), even, -1), ("mrt22", dwords(second), odd, 1)):
        data = [Operand(results.pop(0) if pair else Undef(RegClass(True, 4))) for pair in colours]
        for pair, result in zip(colours, data, strict=True):
            if pair and result.temp:
                choice = build(x, "v_cndmask_b32", [result.temp], *pair[::step], own)
                yield replace(choice, dpp=Dpp("row_xmask", (1,)), bound_ctrl=True, fetch_inactive=True)
        en = sum(1 << at for at, pair in enumerate(colours) if pair) % 15 or None
        exports.append(replace(build(x, "exp", [], *data), masks=x.masks, memory=MemoryFields(target=name, en=en)))
    yield from [build(x, "p_parallelcopy", [exec_], saved)] * (not x.masks)
    for export in exports:
        yield from with_other_lane(export)


def with_other_lane(export: Instruction) -> Iterator[Instruction]:
    """A pixel's colour for dual-source blending lies partly in the lane beside it, which exec may lack."""
    if export.opcode == "exp" and export.memory.target in DUAL_SOURCE_TARGETS.values():
        data = [Operand(bare(True, SPARE + at)) if x.temp else x for at, x in enumerate(export.operands)]
        for copy, own in zip(data, export.operands, strict=True):
            if copy.temp:
                move = build(export, "v_mov_b32", [copy.temp], own)
                yield replace(move, dpp=Dpp("quad_perm", (1, 0, 3, 2)), bound_ctrl=True, fetch_inactive=True)
        yield replace(export, operands=tuple(data), memory=replace(export.memory, done=False))
    yield export


def _barrier(x: Instruction, program: Program, target: Target) -> Iterator[Instruction]:
    is_split = target.gfx >= Gfx.GFX12 and x.memory.exec_scope and x.memory.exec_scope.name == "WORKGROUP"
    yield from (replace(x, opcode=name) for name in ("p_barrier_signal", "p_barrier_wait")) if is_split else [x]


_MEANINGS: dict[str, Callable[[Instruction, Program, Target], Iterator[Instruction]]] = {
    "p_init_scratch": _init_scratch,
    "p_interp_gfx11": _interpolate,
    "p_barrier": _barrier,
    "p_dual_src_export_gfx11": _export_dual_source,
    **{f"p_bpermute{how}": _permute for how in ("", "_permlane", "_shared_vgpr", "_gfx10w64", "_gfx11w64")},
}


def _with_plain_operands(x: Instruction, target: Target) -> Instruction:
    if x.opcode == "exp":
        en, step = 15 if x.memory.en is None else x.memory.en, 1 + x.memory.compr
        unused = Operand(Undef(RegClass(True, 4)))
        operands = (operand if en >> step * at & 2**step - 1 else unused for at, operand in enumerate(x.operands))
        # Up to Mesa 25.0 at least, ACO prints no target for the export of a primitive.
        fields = replace(x.memory, vm=x.memory.vm and target.gfx < Gfx.GFX11, target=x.memory.target or "prim")
        return replace(x, operands=tuple(operands), memory=fields)
    if x.opcode.startswith("image_") and len(x.operands) > 3 and (held := x.operands[3].temp) and held.reg_class.linear:
        # The other address operands take the place of the first dwords of the linear VGPR.
        rest = dwords(held)[sum(len(numbers(operand.temp)) or 1 for operand in x.operands[4:]) :]
        return replace(x, operands=(*x.operands[:3], *x.operands[4:], *map(Operand, rest)))
    return x


def _with_last_export(block: Block, program: Program, target: Target) -> Block:
    """The assembler marks it."""
    if "export_end" not in block.kind or not program.stage:
        return block
    is_fragment, instructions = program.stage.is_fragment, list(block.instructions)
    if is_fragment and any(x.opcode == "p_jump_to_epilog" for x in instructions):
        return block
    for at, x in reversed(list(enumerate(instructions))):
        if x.opcode == "exp" and (is_fragment or (x.memory.target or "").startswith("pos")):
            is_valid = x.memory.vm or (is_fragment and target.gfx < Gfx.GFX11)
            instructions[at] = replace(x, memory=replace(x.memory, done=True, vm=is_valid))
            break
    return replace(block, instructions=tuple(instructions))


def without_last_exit(block: Block) -> Block:
    """To end early is no different from going on, if only a null export is left."""

    def is_moot(x: Instruction) -> bool:
        sets_exec = x.opcode in ("p_parallelcopy", "s_mov_b32", "s_mov_b64") and all(map(is_exec, x.writes()))
        return sets_exec or x.opcode == "p_logical_end" or is_null_export(x)

    own = block.instructions
    at = next((at for at in range(len(own) - 2, -1, -1) if not is_moot(own[at])), None)
    if at is None or own[-1].opcode != "s_endpgm" or not own[at].opcode.startswith("p_exit_early"):
        return block
    return replace(block, instructions=own[:at] + own[at + 1 :])


def for_one_wave(program: Program) -> Program:
    """A wave that is its whole workgroup waits for no other. Mesa 25.0 finds so only as it lowers the barrier."""

    def narrowed(x: Instruction) -> Instruction:
        is_wide = x.memory.exec_scope == Scope.WORKGROUP
        return replace(x, memory=replace(x.memory, exec_scope=Scope.SUBGROUP)) if is_wide else x

    if not any(x.memory.exec_scope == Scope.WORKGROUP for x in program.instructions()):
        return program
    blocks = (replace(block, instructions=tuple(map(narrowed, block.instructions))) for block in program.blocks)
    return replace(program, blocks=tuple(blocks))


def spelt_out(program: Program, target: Target, sets_scratch: bool) -> Program:
    """`sets_scratch`: the machine code writes FLAT_SCRATCH, which it need not if nothing uses scratch."""
    has_scratch = sets_scratch or any(x.opcode.startswith("scratch_") for x in program.instructions())

    def meaning(x: Instruction) -> Iterator[Instruction]:
        if x.opcode in _MEANINGS:
            yield from _MEANINGS[x.opcode](x, program, target) if has_scratch or x.opcode != "p_init_scratch" else ()
        elif x.opcode[0] in "pv" or not is_idle(x):
            yield _with_plain_operands(x, target)

    blocks = (replace(b, instructions=tuple(y for x in b.instructions for y in meaning(x))) for b in program.blocks)
    return replace(program, blocks=tuple(_with_last_export(b, program, target) for b in blocks))


def spill_moves(program: Program) -> set[tuple[int, int, int | None]]:
    """The VGPR, the lane and the SGPR of each dword that is spilled or reloaded."""
    found = set()
    for x in program.instructions():
        if x.opcode in ("p_spill", "p_reload") and str(x.operands[1].source).isdigit():
            moved: Temp | None = x.operands[2].temp if x.opcode == "p_spill" else x.definitions[0].temp
            vgpr, lane = numbers(x.operands[0].temp)[0], int(str(x.operands[1].source))
            found |= {(vgpr, (lane + at) % program.wave, sgpr) for at, sgpr in enumerate(numbers(moved) or [None])}
    return found
