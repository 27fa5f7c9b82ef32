"""Change the `after` of pairs at random. No mutant that the interpreter refutes may be proved.

python benchmarks/soundness.py PATH... [--target CHIP] [--mutants 2000]
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ir import InputError, Overrides, Source, format_source, read_sources
from ir.limits import deep_recursion
from verify import Settings, Verdict
from verify.kernel.deadline import within
from verify.kernel.fragments import Pair, machine_for, sharing_choices
from verify.results import Outcome
from verify.routes.shaders import attempt_proof
from verify.search.refinement import Refinement
from verify.testing.differential import compare
from verify.testing.mutants import mutant_of

PROVE = Settings(method="prove", timeout=2)
WAVES = 32


@deep_recursion()
def is_proved(source: Source) -> bool:
    """`--method prove` tests a little first, which catches most short mutants before the prover sees them."""
    with within(PROVE.timeout):
        outcome, _ = attempt_proof(source, machine_for(source, source.targets[0]), PROVE)
    if isinstance(outcome, Outcome) and outcome.verdict == Verdict.PROVED:
        return True
    if source.provenance or source.before.has_control_flow:
        return False
    pair = Pair(source, source.targets[0])
    groups = [Refinement(pair, group, PROVE) for group in sharing_choices(pair.comparisons)]
    return bool(groups) and not pair.unsupported and all(group.proves_untested(None) for group in groups)


def is_refuted(source: Source) -> bool:
    before, after = source.programs
    trial = compare(
        before,
        after,
        source.targets[0],
        source.answers,
        waves=WAVES,
        seed=1,
        effort=20_000,
        explains=False,
        only_refutes=True,
    )
    return trial.verdict == "differs"


def run(sources: Sequence[Source], count: int, seed: int = 0, every: int = 1) -> tuple[Counter[str], list[Source]]:
    """A tally, and the mutants that were proved though they differ. One in `every` is run even if it is not proved."""
    rng, tally, unsound = random.Random(seed), Counter[str](), []
    while tally["mutants"] < count:
        if not (drawn := mutant_of(rng.choice(sources), rng)):
            continue
        kind, mutant = drawn
        try:
            proof = "proved" if is_proved(mutant) else "not proved"
            is_run = proof == "proved" or tally["mutants"] % every == 0
            verdict = ("refuted" if is_refuted(mutant) else "not refuted") if is_run else "not run"
        except InputError:
            continue
        tally.update(["mutants", str(verdict), f"{proof}, and {verdict}", f"{verdict} after a change of {kind}"])
        if verdict == "refuted" and proof == "proved":
            unsound.append(mutant)
    return tally, unsound


def pairs_in(files: Sequence[Path], targets: Sequence[str] = ()) -> list[Source]:
    return [x for file in files for x in read_sources(file, Overrides(targets)) if isinstance(x, Source)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="logs, pairs, or folders of pairs")
    parser.add_argument("--target", action="append", default=[], help="for logs")
    parser.add_argument("--mutants", type=int, default=2000)
    parser.add_argument("--every", type=int, default=1, help="run only one in so many of those that are not proved")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    files = [file for path in options.paths for file in (sorted(path.rglob("*.aco")) if path.is_dir() else [path])]
    tally, unsound = run(pairs_in(files, options.target), options.mutants, options.seed, options.every)
    print(*(f"{count:6} {what}" for what, count in sorted(tally.items())), sep="\n")
    print(f"{len(unsound):6} proved though they differ", *map(format_source, unsound), sep="\n")
    sys.exit(bool(unsound))


if __name__ == "__main__":
    main()
