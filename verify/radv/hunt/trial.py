"""One generated shader through the driver and the checker."""

import hashlib
from dataclasses import dataclass, replace

from ir.aco.printer import format_source
from ir.errors import InputError
from verify.checker import check
from verify.radv.driver.capture import Captured, Compiler, capture
from verify.radv.driver.glsl import compile_glsl
from verify.radv.driver.process import Crash
from verify.radv.driver.request import Shader
from verify.radv.hunt import causes
from verify.radv.hunt.shrink import shrink
from verify.radv.hunt.sketch import Sketch, to_glsl
from verify.radv.hunt.vocabulary import NEEDS
from verify.results import Verdict
from verify.settings import Settings

CRASH, UNENCODABLE, ERROR = "crash", "unencodable", "error"
FINDINGS = (CRASH, str(Verdict.REFUTED), UNENCODABLE)
DECIDED = (*FINDINGS, str(Verdict.TESTED), str(Verdict.PROVED))
_WORST_FIRST = (*FINDINGS, ERROR, *map(str, Verdict))
_MOST_TRIES = 150


@dataclass(frozen=True, slots=True)
class Trial:
    outcome: str
    """A verdict, or one of the other outcomes above."""
    cause: str = ""
    pair: str = ""
    """Unless it was proved: the whole pair, or what the driver printed before it crashed."""
    excerpt: str = ""
    lifted_by: tuple[str, ...] = ()
    digest: str = ""
    """Of what the driver printed."""
    build: str = ""
    """Of the driver."""


def try_sketch(sketch: Sketch, compiler: Compiler, settings: Settings, earlier: Trial | None = None) -> Trial:
    """`earlier` is from another build of the driver, and stands if this one gives the same pair."""
    try:
        return _try_shader(compile_glsl(to_glsl(sketch).encode(), sketch.stage), compiler, settings, earlier)
    except InputError as error:
        return Trial(ERROR, error.cause)


def _try_shader(shader: Shader, compiler: Compiler, settings: Settings, earlier: Trial | None = None) -> Trial:
    found, build = capture(shader, compiler), compiler.driver.device.build
    if isinstance(found, Crash):
        return Trial(CRASH, found.cause, found.log, build=build)
    digest = hashlib.sha256("".join(pair.printed for pair in found).encode()).hexdigest()
    if earlier and earlier.digest == digest:
        return replace(earlier, build=build)
    worst = min((_checked(pair, settings) for pair in found), key=lambda trial: _WORST_FIRST.index(trial.outcome))
    return replace(worst, digest=digest, build=build)


def _checked(pair: Captured, settings: Settings) -> Trial:
    try:
        source = pair.source("<generated>")
        [result] = check(source, settings)
    except Exception as error:
        # A pair that wavecheck cannot take is worth keeping, and no reason to stop.
        return Trial(ERROR, causes.general(f"{type(error).__name__}: {error}"), pair.printed)
    if example := result.counterexample:
        cause = causes.refutation(source, result)
        return Trial(str(result.verdict), cause, format_source(source), example.excerpt or "", example.lifted_by)
    if problem := causes.unencodable(source):
        return Trial(UNENCODABLE, problem, format_source(source))
    if result.verdict == Verdict.PROVED:
        return Trial(str(result.verdict))
    return Trial(str(result.verdict), causes.doubt(source, result), format_source(source))


@dataclass(frozen=True, slots=True)
class Shrunk:
    glsl: str
    stage: str
    trial: Trial
    fails_on: tuple[str, ...]
    """Those of the hunt's chips on which this shader is a finding."""


def shrunk(sketch: Sketch, compiler: Compiler, others: list[Compiler], trial: Trial, settings: Settings) -> Shrunk:
    """The smallest shader that was found to have the same outcome for the same cause."""
    best = trial

    def is_same(other: Trial) -> bool:
        return (other.outcome, other.cause) == (trial.outcome, trial.cause)

    def still_fails(smaller: Sketch) -> bool:
        nonlocal best
        found = try_sketch(smaller, compiler, quick)
        best = found if is_same(found) else best
        return is_same(found)

    quick = replace(settings, method="test")
    if not still_fails(sketch):
        quick = settings
    sketch = shrink(sketch, still_fails, _MOST_TRIES)
    text = to_glsl(sketch)
    shader, needs = compile_glsl(text.encode(), sketch.stage), {NEEDS[name] for name in NEEDS if name in text}
    able = (other for other in others if needs <= other.driver.device.features)
    chips = (
        o.driver.target.name for o in able if o == compiler or _try_shader(shader, o, quick).outcome == best.outcome
    )
    return Shrunk(text, sketch.stage, best, tuple(dict.fromkeys((compiler.driver.target.name, *chips))))
