"""One generated shader through the driver and the checker."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace

from ir.aco.printer import format_source
from ir.aco.program import IR_ONLY, Source, Span
from ir.errors import InputError
from verify.checker import check
from verify.radv.driver.capture import Captured, Compiler, capture
from verify.radv.driver.glsl import compile_glsl
from verify.radv.driver.process import Crash
from verify.radv.driver.request import Shader
from verify.radv.hunt import causes
from verify.radv.hunt.shrink import shrink
from verify.radv.hunt.steering import features
from verify.radv.hunt.tree import ShaderTree, to_glsl
from verify.radv.hunt.vocabulary import NEEDS
from verify.results import Result, Verdict
from verify.settings import Settings

CRASH, UNENCODABLE, ERROR = "crash", "unencodable", "error"
FINDINGS = (CRASH, str(Verdict.REFUTED), UNENCODABLE)
DECIDED = (*FINDINGS, str(Verdict.TESTED), str(Verdict.PROVED))
_WORST_FIRST = (*FINDINGS, ERROR, *map(str, Verdict))
_MOST_TRIES = 150


@dataclass(frozen=True, slots=True)
class ShaderTrial:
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
    is_cut_short: bool = False
    """A limit or a fault may have had a part in it, so that another try may end otherwise."""
    span: Span = "ir"
    """The one that had this outcome. For any other than `ir`, `pair` is a log."""
    features: tuple[str, ...] = ()


def try_tree(
    tree: ShaderTree,
    compiler: Compiler,
    settings: Settings,
    earlier: ShaderTrial | None = None,
    spans: Collection[Span] = IR_ONLY,
) -> ShaderTrial:
    """`earlier` is from another build of the driver, and stands if this one gives the same pair."""
    try:
        return _try_shader(compile_glsl(to_glsl(tree).encode(), tree.stage), compiler, settings, earlier, spans)
    except InputError as error:
        # Only what glslang says of a line is sure to be about the shader.
        return ShaderTrial(ERROR, error.cause, is_cut_short=error.line is None)


def _try_shader(
    shader: Shader, compiler: Compiler, settings: Settings, earlier: ShaderTrial | None, spans: Collection[Span]
) -> ShaderTrial:
    found, build = capture(shader, compiler, spans), compiler.driver.device.build
    if isinstance(found, Crash):
        return _crashed(found, shader, compiler, build)
    digest = hashlib.sha256("".join(pair.printed for pair in found).encode()).hexdigest()
    if earlier and earlier.digest == digest:
        return replace(earlier, build=build)
    trials = [_checked(pair, settings) for pair in found]
    worst = min(trials, key=lambda trial: _WORST_FIRST.index(trial.outcome))
    seen = tuple(sorted({feature for trial in trials for feature in trial.features}))
    is_cut_short = any(trial.is_cut_short for trial in trials)
    return replace(worst, digest=digest, build=build, is_cut_short=is_cut_short, features=seen)


def _crashed(crash: Crash, shader: Shader, compiler: Compiler, build: str) -> ShaderTrial:
    """Any signal can come from outside, and a busy machine can look like a hang. So a finding must happen twice."""
    if crash.is_from_outside:
        return ShaderTrial(ERROR, f"{crash.how}, by a signal from outside", is_cut_short=True)
    if not isinstance(again := capture(shader, compiler), Crash) or again.is_from_outside:
        return ShaderTrial(ERROR, f"{crash.cause}, but not on a second try", is_cut_short=True)
    return ShaderTrial(CRASH, crash.cause, crash.log, build=build)


def _checked(pair: Captured, settings: Settings) -> ShaderTrial:
    try:
        source = pair.source("<generated>")
        [result] = check(source, settings)
        trial = replace(_judged(source, result), features=tuple(features(source, result)))
        text = "" if trial.outcome == Verdict.PROVED else format_source(source) if source.span == "ir" else pair.printed
    except Exception as error:
        # A pair that wavecheck cannot take is worth keeping, and no reason to stop.
        trial = ShaderTrial(ERROR, causes.general(f"{type(error).__name__}: {error}"), is_cut_short=True)
        text = pair.printed
    span = pair.dumps.span
    return replace(trial, pair=text, span=span, cause=f"{span}: " * (span != "ir" and bool(text)) + trial.cause)


def _judged(source: Source, result: Result) -> ShaderTrial:
    outcome, example = str(result.verdict), result.counterexample
    if result.verdict == Verdict.REFUTED:
        trial = ShaderTrial(outcome, causes.refutation(source, result))
        return replace(trial, excerpt=example.excerpt or "", lifted_by=example.lifted_by) if example else trial
    if source.span == "ir" and (problem := causes.unencodable(source)):
        return ShaderTrial(UNENCODABLE, problem)
    if result.verdict == Verdict.PROVED:
        return ShaderTrial(outcome)
    return ShaderTrial(outcome, causes.doubt(source, result), is_cut_short=result.is_cut_short)


@dataclass(frozen=True, slots=True)
class Shrunk:
    glsl: str
    stage: str
    trial: ShaderTrial
    fails_on: tuple[str, ...]
    """Those of the hunt's chips on which this shader is a finding."""
    is_cut_short: bool = False


def shrunk(
    tree: ShaderTree, compiler: Compiler, others: list[Compiler], trial: ShaderTrial, settings: Settings
) -> Shrunk:
    """The smallest shader that was found to have the same outcome for the same cause."""
    best, tries = trial, []

    def is_same(other: ShaderTrial) -> bool:
        return (other.outcome, other.cause) == (trial.outcome, trial.cause)

    def still_fails(smaller: ShaderTree) -> bool:
        nonlocal best
        tries.append(found := try_tree(smaller, compiler, quick, spans=[trial.span]))
        best = found if is_same(found) else best
        return is_same(found)

    quick = replace(settings, method="test")
    if not still_fails(tree):
        quick = settings
    tree = shrink(tree, still_fails, _MOST_TRIES)
    text = to_glsl(tree)
    needs = {NEEDS[name] for name in NEEDS if name in text}
    chips = [compiler.driver.target.name]
    for other in others:
        if other != compiler and needs <= other.driver.device.features:
            tries.append(try_tree(tree, other, quick, spans=[trial.span]))
            chips += [other.driver.target.name] * (tries[-1].outcome == best.outcome)
    return Shrunk(text, tree.stage, best, tuple(dict.fromkeys(chips)), any(each.is_cut_short for each in tries))
