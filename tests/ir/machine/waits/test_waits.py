"""In each listing, the lines that start with `+` mend it. Those that start with `-` are then left out."""

import random
from dataclasses import replace

import pytest

from ir.aco.memory import MemoryFields
from ir.aco.program import Instruction
from ir.machine.waits import missing_waits
from ir.machine.waits.workgroup import Workgroup
from tests.ir.machine.snippets import read
from tests.ir.machine.waits.running import check_runs

ONE_CU, TWO_CUS = Workgroup(True, True), Workgroup(True, False)
LOAD, OTHER = (f"buffer_load_dword v{n}, v0, s[0:3], 0 offen" for n in (1, 2))
NEW_LOAD, NEW_STORE = (f"buffer_{kind}_b32 v1, v0, s[0:3], null offen" for kind in ("load", "store"))
STORE, LDS = "buffer_store_dword v5, v0, s[0:3], 0 offen", "ds_read_b32 v1, v0"
SAMPLE = "image_sample v1, v[2:3], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D"
LOW, HIGH = (f"buffer_load_short_d16{half} v1, v0, s[0:3], 0 offen" for half in ("", "_hi"))
SCALAR, EXPORT = "s_load_dword s8, s[0:1], 0x0", "exp mrt0 v1, v1, v1, v1"
READ, WRITE = "v_mov_b32_e32 v9, v1", "v_mov_b32_e32 v1, 0"
VM, LGKM, VS = "s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)", "s_waitcnt_vscnt null, 0x0"
IF = "v_cmp_eq_u32_e32 vcc, 0, v0 | s_and_saveexec_b64 s[4:5], vcc | s_cbranch_execz BB2 | BB1:"
ELSE = "BB2: | s_andn2_b64 exec, s[4:5], exec | s_cbranch_execz BB4 | BB3:"
END = "BB4: | s_mov_b64 exec, s[4:5]"
SWAP = " | ".join(f"s_xor_b32 s{n + a}, s{n}, s{n + 8}" for n in (4, 5) for a in (0, 8, 0))
SPILL = " | ".join(f"v_writelane_b32 v7, s{n}, {n} | s_mov_b32 s{n}, s0 | v_readlane_b32 s{n}, v7, {n}" for n in (4, 5))

REGISTERS = {
    "read": ("polaris10", f"{LOAD} | +{VM} | {READ}"),
    "overwritten": ("polaris10", f"{LOAD} | -{LGKM} | +{VM} | {WRITE}"),
    "in order": ("vega10", f"{LOAD} | {OTHER} | -s_waitcnt vmcnt(2) | +s_waitcnt vmcnt(1) | {READ}"),
    "stores count before GFX10": ("vega10", f"{LOAD} | +{STORE} | s_waitcnt vmcnt(1) | {READ}"),
    "stores do not count from GFX10": ("navi21", f"{LOAD} | -{STORE} | +{OTHER} | s_waitcnt vmcnt(1) | {READ}"),
    "SMEM has no order": (
        "navi21",
        f"{SCALAR} | s_load_dword s9, s[0:1], 0x4 | s_waitcnt lgkmcnt(1) | +{LGKM} | s_mov_b32 s0, s8",
    ),
    "SMEM may pass LDS": ("navi21", f"{LDS} | -{SCALAR} | +ds_read_b32 v2, v0 | s_waitcnt lgkmcnt(1) | {READ}"),
    "implicit vcc": ("vega10", f"s_load_dwordx2 vcc, s[0:1], 0x0 | +{LGKM} | v_div_fmas_f32 v0, v1, v2, v3"),
    "a full counter": ("polaris10", " | ".join([LOAD, *[OTHER] * 14, f"+{OTHER}", READ])),
    "a wider counter": ("vega10", " | ".join([LOAD, *[OTHER] * 20, "+s_waitcnt vmcnt(20)", READ])),
    "kinds of VMEM write in any order": ("navi21", f"-{SAMPLE} | +{LOAD} | {LOAD}"),
    "GFX12 writes in any order": ("gfx1201", f"{NEW_LOAD} | +s_wait_loadcnt 0x0 | {NEW_LOAD}"),
    "LDS writes in order": ("navi21", f"{LDS} | -{LOAD} | +{LDS}"),
    "halves": ("gfx1201", f"{LOW} | -{LOW} | +{HIGH}".replace("short_d16", "d16_b16").replace("b16_hi", "hi_b16")),
    "samplecnt": ("gfx1201", f"{SAMPLE} | s_wait_loadcnt 0x0 | +s_wait_samplecnt 0x0 | {READ}"),
    "kmcnt": ("gfx1201", "s_load_b32 s8, s[0:1], 0x0 | s_wait_dscnt 0x0 | +s_wait_kmcnt 0x0 | s_mov_b32 s8, 0"),
    "two at once": ("gfx1201", f"{NEW_LOAD} | -s_wait_loadcnt_dscnt 0x100 | +s_wait_loadcnt_dscnt 0x1 | {READ}"),
    "source of an export": ("navi21", f"{EXPORT} | {READ} | +s_waitcnt expcnt(0) | {WRITE}"),
    "exec of an export": ("navi21", f"{EXPORT} | +s_waitcnt expcnt(0) | s_mov_b64 exec, -1"),
    "kinds of export": (
        "navi21",
        f"{EXPORT} | -exp pos0 v2, v2, v2, v2 | +exp mrt1 v2, v2, v2, v2 | s_waitcnt expcnt(1) | {WRITE}",
    ),
    "source of GDS": ("navi21", f"ds_add_u32 v0, v1 gds | +s_waitcnt expcnt(0) | {WRITE}"),
    "VINTERP": (
        "navi31",
        "lds_param_load v1, attr0.x | -v_interp_p10_f32 v2, v1, v0, v1 wait_exp:1 | +v_interp_p10_f32 v2, v1, v0, v1",
    ),
    "round a loop": ("navi21", f"BB1: | +{VM} | {READ} | {LOAD} | s_cbranch_scc0 BB1"),
    "the shorter path": (
        "navi21",
        f"{LOAD} | -s_cbranch_scc0 BB1 | {OTHER} | BB1: | s_waitcnt vmcnt(1) | {READ}",
    ),
    "other lanes": ("navi21", f"{IF} | {LOAD} | {ELSE} | {WRITE} | {END} | +{VM} | {READ}"),
    "other lanes from GFX11": ("navi31", f"{IF} | {NEW_LOAD} | {ELSE} | +{VM} | {WRITE} | {END}"),
    "no lane skips both sides": ("navi21", f"{LOAD} | {IF} | {VM} | {ELSE} | +{VM} | {END} | {READ}"),
    "no wave skips both sides": ("navi21", f"{SCALAR} | {IF} | +{LGKM} | {ELSE} | {LGKM} | {END} | s_mov_b32 s0, s8"),
    "a spilled mask": ("navi21", f"{LOAD} | {IF} | {SPILL} | {VM} | {ELSE} | +{VM} | {END} | {READ}"),
    "a swapped mask": ("navi21", f"{LOAD} | {IF} | {SWAP} | {SWAP} | {VM} | {ELSE} | +{VM} | {END} | {READ}"),
    "lanes that a reduction borrows": (
        "navi21",
        f"{IF} | {LOAD} | {ELSE} | s_or_saveexec_b64 s[6:7], -1 | v_cndmask_b32_e64 v8, 0, v1, s[6:7] | -{WRITE}"
        f" | s_mov_b64 exec, s[6:7] | {END}",
    ),
    "a lane that has left a loop": (
        "navi31",
        f"s_mov_b64 s[4:5], exec | BB1: | s_mov_b64 exec, s[4:5] | {WRITE} | v_cmpx_eq_u32_e32 0, v0 | {NEW_LOAD}"
        f" | +{VM} | s_andn2_b64 s[4:5], s[4:5], exec | s_cbranch_scc1 BB1",
    ),
    "scratch that is freed": (
        "navi31",
        f"scratch_store_b32 off, v1, off | +{VS} | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
    ),
}


def fence(semantics, scope="workgroup"):
    return f"p_barrier # storage:buffer,shared semantics:{semantics} scope:{scope}"


SHARED, BUFFER = "ds_write_b32 v0, v5 # storage:shared", f"{STORE} # storage:buffer"
ATOMIC = "buffer_atomic_add v5, v0, s[0:3], 0 offen # storage:buffer semantics:atomic,rmw"
RELEASE, SENT = fence("release"), "s_waitcnt_depctr 0xffe3"
FENCES = {
    "LDS": ("vega10", ONE_CU, f"{SHARED} | {RELEASE} | +{LGKM} | s_barrier"),
    "LDS on one CU": ("navi21", ONE_CU, f"{SHARED} | {RELEASE} | +{SENT} | s_barrier"),
    "LDS on two": ("navi21", TWO_CUS, f"{SHARED} | {RELEASE} | {SENT} | +{LGKM} | s_barrier"),
    "round a loop": ("vega10", ONE_CU, f"BB1: | {RELEASE} | +{LGKM} | s_barrier | {SHARED} | s_cbranch_scc0 BB1"),
    "scope": ("vega10", ONE_CU, f"{BUFFER} | -{fence('release', 'device')} | +{RELEASE} | s_barrier"),
    "storage": ("navi21", TWO_CUS, f"-{BUFFER} | +{STORE} # storage:image | {RELEASE} | s_barrier"),
    "private": ("navi21", TWO_CUS, f"-{BUFFER} | +{BUFFER} semantics:private | {RELEASE} | s_barrier"),
    "below the fence": ("navi21", TWO_CUS, f"-{BUFFER} | {RELEASE} | +{BUFFER} | s_barrier"),
    "an atomic releases": ("navi21", TWO_CUS, f"{BUFFER} | {RELEASE} | +{VS} | {ATOMIC}"),
    "an atomic acquires": ("navi21", ONE_CU, f"{ATOMIC} | {fence('acquire', 'device')} | +{VS} | {BUFFER}"),
    "an export releases": (
        "navi21",
        ONE_CU,
        f"{BUFFER} | {fence('release', 'device')} | +{VS} | exp pos0 v1, v1, v1, v1",
    ),
    "GFX12": (
        "gfx1201",
        TWO_CUS,
        f"{NEW_STORE} # storage:buffer | {RELEASE} | +s_wait_storecnt 0x0 | s_barrier_signal -1",
    ),
}


def noted(one, text, notes):
    x, said = Instruction(text) if text == "p_barrier" else one.instruction, MemoryFields.parse(notes.split())
    assert not x.opcode.startswith("unknown_"), text
    memory = replace(x.memory, storage=said.storage, semantics=said.semantics, scope=said.scope)
    return replace(one, instruction=replace(x, memory=memory))


def code_of(chip, listing, left_out):
    """What follows `#` is what the IR says of the instruction."""
    lines = [x.lstrip("+-").partition(" # ")[::2] for x in f"{listing} | s_endpgm".split(" | ") if x[0] != left_out]
    rows = (x if x.endswith(":") else f"{x.replace('p_barrier', 's_nop 0')} ; 00000000" for x, _ in lines)
    code, own = read("\n".join(rows), chip), (line for line in lines if not line[0].endswith(":"))
    return replace(code, instructions=tuple(noted(x, *line) for x, line in zip(code.instructions, own, strict=True)))


def certainties(chip, listing, left_out, workgroup=ONE_CU):
    return [found.is_certain for found in missing_waits(code_of(chip, listing, left_out), workgroup)]


@pytest.mark.parametrize("name", REGISTERS)
def test_a_register_is_not_used_before_its_wait(name):
    assert certainties(*REGISTERS[name], "+") == [True]
    assert certainties(*REGISTERS[name], "-") == []


@pytest.mark.parametrize("name", FENCES)
def test_a_fence_waits_for_what_it_covers(name):
    chip, workgroup, listing = FENCES[name]
    assert certainties(chip, listing, "+", workgroup) == [True]
    assert certainties(chip, listing, "-", workgroup) == []


@pytest.mark.parametrize(
    ("listing", "workgroup", "expected"),
    [
        (f"{BUFFER} | {RELEASE} | {SENT} | s_barrier", Workgroup(True, None), [False]),
        (f"{BUFFER} | {RELEASE} | {ATOMIC}", Workgroup(None, False), [False]),
        (f"{BUFFER} | {RELEASE} | {ATOMIC}", Workgroup(False, False), []),
        (f"{LOAD} | s_setpc_b64 s[0:1]", ONE_CU, [False]),
    ],
)
def test_what_a_log_does_not_show_is_not_certain(listing, workgroup, expected):
    assert certainties("navi21", listing, "+", workgroup) == expected


def test_the_path_goes_from_the_load_to_its_use():
    code = code_of("navi21", f"BB1: | {READ} | {LOAD} | s_cbranch_scc0 BB2 | {VM} | BB2: | s_branch BB1", "+")
    (found,) = missing_waits(code, ONE_CU)
    assert found.path == (1, 2, 4, 0)
    assert found.cause == "v1 is read while a load into it may be outstanding, which needs a wait for vmcnt(0)"


def random_flow(chance, masks, labels):
    """Nested branches, loops and discards, with a mask for each open one."""
    mask, test = f"s[{2 * len(masks)}:{2 * len(masks) + 1}]", "v_cmp_eq_u32_e32 vcc, 0, v0"
    first, second, kind = next(labels), next(labels), chance.randrange(5 if len(masks) < 4 else 2)
    if kind == 0:
        return [test, "s_andn2_b64 s[0:1], s[0:1], vcc", "s_cselect_b64 exec, exec, 0", "s_cbranch_scc0 BB0"]
    if kind == 1:
        return [test, "s_andn2_b64 s[0:1], s[0:1], vcc", "s_wqm_b64 exec, s[0:1]", "s_cbranch_execz BB0"]
    one, two = (random_flow(chance, [*masks, mask], labels) for _ in range(2))
    if kind == 2:
        leave = [test, "s_and_b64 exec, vcc, exec", *two, f"s_andn2_b64 {mask}, {mask}, exec"]
        loop = [f"{first}:", f"s_mov_b64 exec, {mask}", *one, *leave, f"s_cbranch_scc1 {first}"]
        return [f"s_mov_b64 {mask}, exec", *loop, f"s_mov_b64 exec, {masks[-1]}"]
    then = [test, f"s_and_saveexec_b64 {mask}, vcc", f"s_cbranch_execz {first}", *one, f"{first}:"]
    otherwise = [f"s_andn2_b64 exec, {mask}, exec", f"s_cbranch_execz {second}", *two, f"{second}:"]
    return [*then, *otherwise, f"s_mov_b64 exec, {mask}"]


def test_every_run_of_a_wave_is_a_path_of_the_graph():
    chance, paths = random.Random(0), 0
    for _ in range(12):
        labels = (f"BB{n}" for n in range(1, 999))
        flow = [line for _ in range(2) for line in random_flow(chance, ["s[0:1]"], labels)]
        code = code_of("navi21", " | ".join(["s_mov_b64 s[0:1], exec", *flow, "BB0:"]), "+")
        paths += len(check_runs(code, chance, 20))
    assert paths > 50
