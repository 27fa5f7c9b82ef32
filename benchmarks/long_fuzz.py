"""Ten minutes of `wavecheck fuzz`, counted in processor time. Every rule must fire, and nothing may fail.

python benchmarks/long_fuzz.py [--seed N] [--seconds N]
"""

import argparse
import time
from collections import Counter
from dataclasses import replace

from verify.rules.fuzzing import QUICK, fuzz


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=600)
    arguments = parser.parse_args()
    run = fuzz(settings=replace(QUICK, seed=arguments.seed), seconds=arguments.seconds, clock=time.process_time)
    rarest, fewest = run.fired.most_common()[-1]
    print(f"{run.programs} programs in {run.seconds:.0f} s: {dict(Counter(map(str, run.verdicts)))}")
    print(f"{len(+run.fired)} of {len(run.fired)} rules fired, {rarest} least often: {fewest} times")
    for failure in run.failures:
        print(failure.fault, *failure.rules, failure.detail, f"\n{failure.pair}")
    raise SystemExit(bool(run.failures) or not fewest)


if __name__ == "__main__":
    main()
