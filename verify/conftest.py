"""Options of `pytest verify/`."""

import gc

from hypothesis import HealthCheck, Phase, settings

import opt
from verify.rules.proofs import parts_of

_PATIENT = {"deadline": None, "suppress_health_check": list(HealthCheck), "phases": set(Phase) - {Phase.explain}}
settings.register_profile("seeded", max_examples=25, derandomize=True, **_PATIENT)
settings.register_profile("fuzz", max_examples=2000, derandomize=False, **_PATIENT)


def pytest_addoption(parser):
    parser.addoption("--rules", metavar="FILE.py", help="test and prove the rules in this file, not the built-in ones")


def pytest_configure(config):
    # As the command does: a check makes many small objects and few cycles.
    gc.set_threshold(200_000)
    if not config.getoption("hypothesis_profile", None):
        settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    if "rule" not in metafunc.fixturenames:
        return
    file = metafunc.config.getoption("rules", None)
    rules = opt.load_rules(file) if file else opt.RULES
    if "part" in metafunc.fixturenames:
        cases = {f"{rule.name}-{part.start}": (rule, part) for rule in rules for part in parts_of(rule)}
        metafunc.parametrize("rule, part", cases.values(), ids=list(cases))
    elif "guard" in metafunc.fixturenames:
        cases = {f"{rule.name}-{guard}": (rule, guard) for rule in rules for guard in rule.guard_names}
        metafunc.parametrize("rule, guard", cases.values(), ids=list(cases))
    else:
        metafunc.parametrize("rule", rules, ids=[rule.name for rule in rules])
