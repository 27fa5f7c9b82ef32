"""The version, float mode, wave size and launch of a logged shader, each of them given, read or defaulted."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ir.aco.dialects import DIALECTS, MESA_22_3, Dialect, dialect_of, is_known_version
from ir.aco.program import Known, Program, Provenance, Source
from ir.aco.reader import Overrides, is_mode_given, read_dumps
from ir.aco.stages import is_old_stage_line
from ir.errors import InputError
from ir.isa.mode import FloatMode
from ir.logs.header import Header
from ir.text import Line

_UNDEFINED_MASKS = re.compile(r"s1: undef, +s1: undef(?!,)")


def read_pair(
    dumps: Sequence[Sequence[Line]],
    headers: Collection[Header],
    known: Provenance,
    overrides: Overrides,
    file: str,
) -> list[Source]:
    shown = None if overrides.mesa else _shown_dialect(dumps[0], headers)
    mesa = overrides.mesa or (str(shown) if shown else None)
    mode = logged_mode(headers, overrides)
    waves = {header.wave for header in headers}
    logged = replace(overrides, mesa=mesa, mode={**(mode.settings() if mode else {}), **overrides.mode})
    sources, is_wave_shown = read_dumps(dumps, waves.pop() if len(waves) == 1 else None, logged, file)
    # Another version may number the bits of the mode in another way.
    is_mode_read = mode is not None and mesa is not None and (mode == FloatMode() or is_known_version(mesa))
    known = replace(
        known,
        wave=_how(overrides.wave == sources[0].before.wave, is_wave_shown),
        mode=_how(is_mode_given(overrides), is_mode_read),
        launch=_how(bool(overrides.launch), bool(headers) and all(header.shows_workgroup for header in headers)),
        mesa=_how(bool(overrides.mesa), bool(shown)),
    )
    return [
        replace(
            source,
            before=_launched(source.before, headers),
            after=source.after and _launched(source.after, headers),
            provenance=known,
        )
        for source in sources
    ]


def _how(is_given: bool, is_read: bool) -> Known:
    return "given" if is_given else "read" if is_read else "defaulted"


def _shown_dialect(lines: Sequence[Line], headers: Collection[Header]) -> Dialect | None:
    if lines and is_old_stage_line(lines[0][1]):
        return MESA_22_3
    dialects = {header.dialect for header in headers}
    shown = dialects.pop() if len(dialects) == 1 else None
    newest = next((number for number, text in lines if _has_newest_notation(text)), None)
    if newest and shown not in (None, DIALECTS[-1]):
        cause = f"this line is of Mesa {DIALECTS[-1]} and the NIR above it of Mesa {shown}; give --mesa-version"
        raise InputError(cause, line=newest)
    return DIALECTS[-1] if newest else shown


def _has_newest_notation(text: str) -> bool:
    has_masks = (text.startswith("exp ") or "disable_wqm" in text) and _UNDEFINED_MASKS.search(text)
    return bool(has_masks) or "(no-contract)" in text or "(no-reassoc)" in text


def logged_mode(headers: Collection[Header], overrides: Overrides) -> FloatMode | None:
    given = dialect_of(overrides.mesa) if overrides.mesa else None
    try:
        modes = {header.mode(given or header.dialect) for header in headers}
    except InputError as error:
        if is_mode_given(overrides):
            return None
        raise InputError(f"{error.cause}; give --mesa-version or --mode") from None
    return modes.pop() if len(modes) == 1 else None


def _launched(program: Program, headers: Collection[Header]) -> Program:
    is_compute = program.stage is not None and program.stage.software == ("CS",)
    is_whole = bool(headers) and all(h.invocations and h.invocations % program.wave == 0 for h in headers)
    return replace(program, launch="full") if is_compute and is_whole and program.launch == "any" else program
