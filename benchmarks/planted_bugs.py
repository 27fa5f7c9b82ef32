"""How soon `wavecheck fuzz` finds a bug that is planted in the engine or a rule, and how far it shrinks it.

python benchmarks/planted_bugs.py [--seed N] [BUG...]

Each bug gets a process of its own, and a minute of processor time. The fuzzer is not told where to look.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from unittest.mock import patch

from ir import parse
from ir.aco.program import Instruction, Operand
from opt import RULES, Rewrite, Rule, optimise
from opt.engine.allocated import AllocatedDataflow
from opt.language.modifiers import on_top
from verify import Settings, check
from verify.rules.fuzzing import QUICK, Fuzzed, fuzz
from verify.rules.fuzzing.builder import illegalities

SECONDS, MOST_INSTRUCTIONS = 60, 5
Bug = Callable[[], Sequence[Rule]]


def in_engine(patches: dict[str, object]) -> Bug:
    def plant() -> Sequence[Rule]:
        for name, value in patches.items():
            patch(name, value).start()
        return RULES

    return plant


def in_rule(name: str, change: Callable[[Rewrite], Rewrite]) -> Bug:
    def plant() -> Sequence[Rule]:
        [rule] = (rule for rule in RULES if rule.name == name)
        rewrites = tuple(map(change, rule.rewrites))
        assert rewrites != rule.rewrites, f"{name} has changed, and the bug no longer takes"
        return [replace(rule, declare=lambda: rewrites) if other is rule else other for other in RULES]

    return plant


def without_guard(name: str) -> Callable[[Rewrite], Rewrite]:
    return lambda rewrite: replace(rewrite, guards=tuple(guard for guard in rewrite.guards if guard.name != name))


def negations_ored(outer: Operand, inner: Operand, by_guard: bool = False) -> Operand | None:
    right = on_top(outer, inner, by_guard)
    return replace(right, neg=True) if right and outer.neg and inner.neg else right


def forgetting_writes(flow: AllocatedDataflow, instruction: Instruction) -> None:
    VISIT(flow, instruction)
    flow._written.clear()


VISIT = AllocatedDataflow.visit
BUGS = {
    "absorbs-across-exec-change": in_engine(
        {"opt.engine.dataflow._writes_exec": lambda _: False, "opt.engine.dataflow._keeps_exec": lambda _: True}
    ),
    "ignores-clobbered-register": in_engine({"opt.engine.allocated.AllocatedDataflow.visit": forgetting_writes}),
    "ignores-read-carry": in_engine({"opt.engine.optimiser._Engine._covers_what_is_read": lambda *_: True}),
    "ignores-encoding-limits": in_engine({"opt.engine.optimiser.encodable": lambda instructions, *_: instructions}),
    "ignores-precise-and-preserve": in_engine({"opt.engine.match.Match.has_permits": lambda *_: True}),
    "matches-any-modifiers": in_engine({"opt.engine.match.same_modifiers": lambda *_: True}),
    "loses-clamp-and-omod": in_engine({"opt.engine.build.with_output_modifiers": lambda new, _: new}),
    "ors-negations": in_engine(
        {"opt.engine.build.on_top": negations_ored, "opt.language.readers.on_top": negations_ored}
    ),
    "omod-with-denormals-kept": in_rule("fold_omod", without_guard("denormals are flushed")),
    "med3-with-bounds-reversed": in_rule("combine_med3_constants", without_guard("bounds in order")),
    "dpp-into-reversed-opcode": in_rule("fold_dpp", without_guard("DPP permutes the first operand")),
    "signed-min3-for-unsigned": in_rule(
        "combine_min3_max3", lambda rewrite: replace(rewrite, text=rewrite.text.replace("v_min3_u", "v_min3_i"))
    ),
}


def hunt(name: str, seed: int) -> Fuzzed:
    return fuzz(BUGS[name](), replace(QUICK, seed=seed), seconds=SECONDS, clock=time.process_time)


def judged(run: Fuzzed) -> tuple[bool, str]:
    """This runs where no bug is planted, so what fails here too is another bug."""
    if not run.failures:
        return False, f"not found in {run.programs} programs"
    [found] = run.failures
    pair = optimise(parse(found.pair.partition(".after")[0].replace(".before", ""))).source
    is_illegal = illegalities(pair.programs[-1].instructions(), pair.targets[0], pair.before.wave)
    if is_illegal or check(pair, Settings(method="test"))[0].verdict == "refuted":
        return False, f"another bug was found first:\n{found.pair}"
    remark = f"{found.seconds:5.1f} s {run.programs:5} programs {found.instructions} instructions"
    return found.instructions <= MOST_INSTRUCTIONS, f"{remark}  {found.fault}: {', '.join(found.rules)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", metavar="BUG", help=", ".join(BUGS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    outcomes = []
    for name in arguments.bugs or BUGS:
        with ProcessPoolExecutor(1) as pool:
            is_caught, remark = judged(pool.submit(hunt, name, arguments.seed).result())
        outcomes.append(is_caught)
        print(f"{name:<30} {remark}", flush=True)
    print(f"{sum(outcomes)} of {len(outcomes)} found within {SECONDS} s and shrunk to {MOST_INSTRUCTIONS} or fewer")
    raise SystemExit(not all(outcomes))


if __name__ == "__main__":
    main()
