"""`export` writes what ACO's builder takes, and checks that read back as the program."""

import re

import pytest

import ir
from tests.commands import wavecheck
from tests.shared import ROOT
from verify.reports.export.plain import plain

MANUAL = "".join(page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md")))


def exported(tmp_path, before, after=None, head=".target gfx11", options=""):
    (file := tmp_path / "x.aco").write_text(f"{head}\n.before\n{before}\n.after\n{after or before}".replace("; ", "\n"))
    return wavecheck(f"export {options}", str(file))


def test_the_manuals_test(monkeypatch):
    monkeypatch.chdir(ROOT)
    [(command, shown)] = re.findall(r"```sh\nwavecheck (export .*)\n```\n\n```cpp\n([^`]*)```", MANUAL)
    assert wavecheck(command).stdout == shown


def test_the_manuals_report_has_every_part_and_is_read_back(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    [command] = re.findall(r"```sh\nwavecheck (export --report .*)\n", MANUAL)
    report = wavecheck(command).stdout
    assert report.startswith("# aco: wrong code on navi21 in `v_lshlrev_b32`\n")
    for part in ("subgroupQuadSwapHorizontal", "they part here", "not been run on a GPU", "BEGIN_TEST("):
        assert part in report
    (file := tmp_path / "report.md").write_text(report)
    assert ir.load(file).programs == ir.load(command.split()[2]).programs


@pytest.mark.parametrize(
    ("text", "head", "parts"),
    [
        ("%r = v_add_f32 -|%x|, %y *0.5 clamp", "gfx9", ["vop2_e64(", "neg[0] = true", "abs[0] = true", "omod = 3"]),
        ("%r = v_add_f32 %x, 1.0", "gfx9", ["vop2_e64(aco_opcode::v_add_f32, bld.def(v1), inputs[0], Operand::c32("]),
        ("%r = v_mul_f16 0x3c00, hi(%x)", "gfx11", ["Operand::c16(0x3c00u)", "opsel[1]", "v_mul_f16 1.0, hi(%a)"]),
        ("%r = v_pk_add_f16 %x.yx, %y*[-1,1]", "gfx10", ["inputs[1], 0b1, 0b10)", "neg_lo[1] = true"]),
        ("%r = v_fma_mix_f32 hi(%x), lo(%y), -0", "gfx10", ["0b1, 0b11)", "lo(%b), neg(0)"]),
        ("%r = v_mov_b32 %x dpp8:[1,0,0,0,0,0,0,7]", "gfx10", ["vop1_dpp8(", "070000001, false)"]),
        ("%r = v_not_b32 %x dst_sel:dword src0_sel:sbyte2", "gfx9", ["vop1_sdwa(", "sel[0] = SubdwordSel::sbyte2"]),
        ("%r, %c = s_add_u32 %x, 0x41", "gfx9", ["bld.def(s1, scc)", "%res1:scc = s_add_u32 %a, 0x41"]),
        (
            "%r, %c = v_mad_u64_u32 %x, %y, %z",
            "gfx9",
            ["create_instruction(aco_opcode::v_mad_u64_u32, Format::VOP3, 3, 2"],
        ),
        (
            "%r = v_add_f32 %x, %y",
            "gfx9; .mode preserve_signed_zero_inf_nan32=1",
            ["setSZPreserve", "(SzInfNaNPreserve)"],
        ),
        ("%r = v_add_f32 %x, %y", "gfx9; .mode round32=tz fused_mad_mix=1", ["= fp_round_tz;", "fused_mad_mix = true"]),
        ("%r = v_not_b32 %x", "gfx1030; .wave 32", ['setup_cs("v1", GFX10_3, CHIP_UNKNOWN, "", 32)']),
        ("%r = v_not_b32 %x", "gfx9 navi31", ["optimize.x_gfx9)", "optimize.x_navi31)", "GFX11, CHIP_NAVI31"]),
        ("v1: %r:v[2] = v_not_b32 %x:v[5]", "gfx9", ["setFixed(PhysReg(261))", "finish_optimizer_postRA_test"]),
    ],
)
def test_the_calls(tmp_path, text, head, parts):
    test = " ".join(exported(tmp_path, text, head=f".target {head}").stdout.split())
    assert [part for part in parts if part not in test] == []


@pytest.mark.parametrize("name", ["findings/shifted_carry", "right/dpp"])
def test_the_checks_expect_after_unless_it_is_refuted(name):
    source = ir.load(file := ROOT / "examples" / f"{name}.aco")
    checks = "\n".join(re.findall(r"//(?:!|>>) (.*)", wavecheck("export", str(file)).stdout))
    found = ir.parse(checks, ir.Overrides(targets=[source.targets[0].name])).before
    expected = plain(source).programs[name.startswith("right")]
    assert list(found.instructions())[1:] == list(expected.instructions())[1:]


def test_a_name_stays_a_name(tmp_path):
    assert exported(tmp_path, "%r = v_not_b32 %x", options="--name 'a) */ \\\n#b'").stdout.startswith(
        "BEGIN_TEST(optimize.a_b)"
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("v1: %r = ds_read_b32 %x", "", "x.aco:3: a test is made of ALU instructions"),
        ("%t = v_not_b32 %x; .mode round32=tz; %r = v_not_b32 %t", "", "x.aco:5: a test is made of one block"),
        ("%r = v_fma_f32 0x123, 0x456, %x", "", "x.aco:3: ACO's validator would refuse the test"),
        ("; ".join(f"%r{n} = v_not_b32 %x{n}" for n in range(17)), "", "at most 16 inputs"),
        ("%r = v_not_b32 %x", "--report", "no bug to report: the pair is proved"),
    ],
    ids=range(5),
)
def test_what_cannot_be_exported(tmp_path, text, options, message):
    result = exported(tmp_path, text, options=options)
    assert (result.exit_code, message in result.output) == (2, True), result.output
