"""Small logs, laid out as RADV prints them."""

BLOCK = "BB0\n/* logical preds: / linear preds: / kind: uniform, top-level, */\n"
NEW_STAGE, OLD_STAGE = "SW (CS), HW (COMPUTE_SHADER)", "compute_cs"
TABLE = "\n/* constant data */\n[000000]  3f800000 00000002\n"
DISASSEMBLY = "Compute Shader\ndisasm:\nBB0:\n\tv_mov_b32_e32 v0, v1    ; 7e000301\n\ts_endpgm    ; bf810000\n\n"


def dump(title: str, body: str, stage: str = NEW_STAGE, table: str = "") -> str:
    start = " v1: %1:v[0],  v1: %2:v[1] = p_startpgm"
    lines = "".join(f"\t{line}\n" for line in (start, *body.split(";"), "s_endpgm"))
    return f"After {title}:\nACO shader stage: {stage}\n{BLOCK}{lines}{table}\n"


def nir(controls: int = 0, hash_name: str = "source_blake3") -> str:
    mode = f"float_controls_execution_mode: {controls:#010x}\n" * bool(controls)
    header = f"shader: MESA_SHADER_COMPUTE\n{hash_name}: {{0x1, 0x2}}\nstage: 5\n{mode}inputs: 0\n"
    return f"NIR shader before instruction selection:\n{header}impl main {{\n    con 32 %0 = load_const (0x5)\n}}\n\n"


def selected(shift: int = 5, **how: str) -> str:
    body = f" v1: %3 = v_lshlrev_b32 {shift}, %1; v1: %4 = v_add_u32 %3, %2;p_unit_test 0, %4"
    return dump("Instruction Selection", body, **how)


def spilled(shift: int = 5) -> str:
    demand = "(  2 vgpr,   0 sgpr)   "
    body = f"{demand} v1: %4 = v_lshl_add_u32 (kill)%1, {shift}, %2;{demand}p_unit_test 0, %4"
    return dump("Spilling", body).replace(BLOCK, f"{BLOCK}\tlive in:\n\tdemand: 2 vgpr, 0 sgpr\n")


def allocated(shift: int = 5, **how: str) -> str:
    return dump("RA", f" v1: %4:v[0] = v_lshl_add_u32 %1:v[0], {shift}, %2:v[1];p_unit_test 0, %4:v[0]", **how)


def shader(shift: int = 5, *, wrong: bool = False, **how: str) -> str:
    return selected(shift, **how) + allocated(shift + wrong, **how) + DISASSEMBLY
