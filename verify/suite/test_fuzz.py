"""A short, seeded round of `wavecheck fuzz`."""

import opt
from verify import Verdict, fuzz

PROGRAMS = 500


def test_fuzzing_finds_nothing(request):
    file = request.config.getoption("rules", None)
    own = opt.load_rules(file) if file else []
    run = fuzz([*own, *opt.RULES], programs=PROGRAMS, focus=own)
    assert not run.failures, "\n".join(f"{f.fault} {f.rules} {f.detail}\n{f.pair}" for f in run.failures)
    assert [rule.name for rule in own or opt.RULES if not run.fired[rule.name]] == []
    assert run.verdicts.count(Verdict.TESTED) > 0.9 * len(run.verdicts)
