"""Change the `after` of proved pairs at random. No mutant on which the emulator finds a difference may be proved.

python benchmarks/soundness.py PATH... [--mutants 2000]
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ir import InputError, Source, format_source, load, parse
from ir.aco.program import Instruction, Operand, Temp
from ir.isa.constants import INLINE_FLOATS, Constant
from ir.isa.opcodes import OPCODES, find_opcode
from verify import Settings, Verdict, check
from verify.checker import decide
from verify.search.comparison import Pair, machine_for, sharing_choices
from verify.search.refinement import Refinement

PROVE = Settings(method="prove", timeout=2)
TEST = Settings(method="test", timeout=2, seed=1)
_CONSTANTS = ("0", "1", "-1", "2", "16", "0x8000", "0x3c00", "0x7fffff", "0x80000000", *INLINE_FLOATS)


def _changes(
    instruction: Instruction, earlier: Sequence[Temp], rng: random.Random
) -> Iterator[tuple[str, Instruction]]:
    opcode, operands = find_opcode(instruction.opcode), instruction.operands
    index = rng.randrange(len(operands))
    old = operands[index]

    def with_operand(new: Operand) -> Instruction:
        return replace(instruction, operands=(*operands[:index], new, *operands[index + 1 :]))

    if others := [temp for temp in earlier if temp.reg_class.is_vgpr == old.is_vgpr and temp != old.source]:
        yield "operand", with_operand(replace(old, source=rng.choice(others)))
    yield "operand", replace(instruction, operands=tuple(rng.sample(operands, len(operands))))
    yield "constant", with_operand(replace(old, source=Constant(rng.choice(_CONSTANTS))))
    if opcode.is_valu:
        signs = with_operand(replace(old, neg=not old.neg)), with_operand(replace(old, abs=not old.abs))
        outputs = replace(instruction, clamp=not instruction.clamp), replace(instruction, omod=rng.randrange(-1, 3))
        lanes = [replace(instruction, fetch_inactive=not instruction.fetch_inactive)] if instruction.dpp else []
        yield "modifier", rng.choice([*signs, *outputs, *lanes])
    if opcode.typed:
        kind = (opcode.format, opcode.results, opcode.operands)
        siblings = [name for name, other in OPCODES.items() if (other.format, other.results, other.operands) == kind]
        yield "opcode", replace(instruction, opcode=rng.choice(siblings))


def mutant_of(source: Source, rng: random.Random) -> tuple[str, Source] | None:
    """None if the change that was drawn makes no program, or the same one."""
    assert source.after
    instructions = list(source.after.instructions())
    position = rng.randrange(len(instructions))
    old = instructions[position]
    if not (old.operands and old.definitions):
        return None
    kind, new = rng.choice(list(_changes(old, [temp for i in instructions[:position] for temp in i.writes()], rng)))
    blocks = (
        replace(b, instructions=tuple(new if i is old else i for i in b.instructions)) for b in source.after.blocks
    )
    changed = replace(source, after=replace(source.after, blocks=tuple(blocks)), targets=(rng.choice(source.targets),))
    try:
        return (kind, parse(format_source(changed), file=source.file)) if new != old else None
    except InputError:
        return None


def _is_proved_untested(source: Source) -> bool:
    """`--method prove` tests a little first, which catches most mutants before the prover sees them."""
    pair = Pair(source, source.targets[0])
    groups = [Refinement(pair, group, PROVE) for group in sharing_choices(pair.comparisons)]
    return bool(groups) and all(group.proves_untested(None) for group in groups)


def run(paths: Sequence[Path], count: int, seed: int = 0) -> tuple[Counter[str], list[Source]]:
    """A tally, and the mutants that were proved though they differ."""
    rng, tally, unsound = random.Random(seed), Counter[str](), []
    is_proved: dict[Path, bool] = {}
    while tally["mutants"] < count:
        path = rng.choice(paths)
        source = load(path)
        if path not in is_proved:
            is_proved[path] = all(result.verdict == Verdict.PROVED for result in check(source, PROVE))
        if not (is_proved[path] and (drawn := mutant_of(source, rng))):
            continue
        kind, mutant = drawn
        try:
            tested, proved = (verdict_alone(mutant, settings) for settings in (TEST, PROVE))
        except InputError:
            continue
        tally.update(["mutants", f"changed {kind}", f"test {tested}, prove {proved}"])
        if tested == Verdict.REFUTED and (proved == Verdict.PROVED or _is_proved_untested(mutant)):
            unsound.append(mutant)
    return tally, unsound


def verdict_alone(source: Source, settings: Settings) -> Verdict:
    return decide(source, machine_for(source, source.targets[0]), settings, None, explains=False).verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="pairs, or folders of them")
    parser.add_argument("--mutants", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    files = [file for path in options.paths for file in (sorted(path.rglob("*.aco")) if path.is_dir() else [path])]
    tally, unsound = run(files, options.mutants, options.seed)
    print(*(f"{count:6} {what}" for what, count in sorted(tally.items())), sep="\n")
    print(f"{len(unsound):6} proved though they differ", *map(format_source, unsound), sep="\n")
    sys.exit(bool(unsound))


if __name__ == "__main__":
    main()
