"""Programs inside other notations: Markdown, reports, diffs and aco_tests' checks. Lines keep their numbers."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from ir.aco.parser import is_directive
from ir.errors import InputError
from ir.isa.target import Target
from ir.text import END, Line

HUNK = re.compile(r"@@ -\d{1,9}(?:,\d{1,9})? \+\d{1,9}(?:,\d{1,9})? @@")
_FENCE = re.compile(r"(?:`{3,}+|~{3,}+) ?([^`]*)")
_OTHER_LANGUAGES = ("sh", "bash", "shell", "console", "glsl", "hlsl", "python", "json")
_INSTRUCTION = re.compile(r"%\w{1,80}(:\S{1,40})? ?= ?[a-z]|^[-+]? ?[a-z0-9]{1,9}_\w+ [^=(]*%\w|[\d\]] = [vsp]_")
_CHECK = re.compile(r"//(?:~(?P<variant>\S{1,200}?))?(?:!|>>) ?(?P<text>.*)")
_NUMBERED = re.compile(r"(\d{1,9})(?: (?![a-z]+(?:[ ,]|$))(.*))?")
"""A line of a listing, and not a count such as `20 programs`."""
_CODE = re.compile(r"[^#]*[;{}]|[^#%]*[(,]")


def unfenced(lines: Sequence[Line]) -> Sequence[Line]:
    """Of Markdown, what is in those fences that hold ACO IR, and any directives between them."""
    fences = [(index, fence[1]) for index, (_, text) in enumerate(lines) if (fence := _FENCE.fullmatch(text))]
    if not fences:
        return lines
    if len(fences) % 2:
        raise InputError("this Markdown fence is never closed", line=lines[fences[-1][0]][0])
    kept: list[Line] = []
    prose = 0
    for (start, language), (end, _) in zip(fences[::2], fences[1::2], strict=True):
        kept += (line for line in lines[prose:start] if is_directive(line[1]))
        inside, prose = lines[start + 1 : end], end
        if language not in _OTHER_LANGUAGES and any(_is_program_text(text) for _, text in inside):
            last = lines[end][0] - 1
            kept += [*inside, (last, END)] if inside[-1][0] < last else inside
    if not kept:
        raise InputError("no Markdown fence holds ACO IR", line=lines[fences[0][0]][0])
    return kept + [line for line in lines[prose:] if is_directive(line[1])]


def unnumbered(lines: Sequence[Line]) -> Sequence[Line]:
    """Of a report that lists a pair with line numbers, that listing, and any directives around it."""
    numbered = [(i, int(f[1]), f[2] or "") for i, (_, text) in enumerate(lines) if (f := _NUMBERED.fullmatch(text))]
    starts = [index for index, _, text in numbered if is_before(text)]
    if not starts:
        return lines
    if len(starts) > 1:
        raise InputError("a second pair is listed here; a file holds one", line=lines[starts[1]][0])
    # Below the listing, a counterexample's trace repeats some of its numbers.
    first, end = numbered[0][0], max(numbered, key=lambda line: line[1])[0] + 1
    while end < len(lines) and (_NUMBERED.fullmatch(lines[end][1]) or _is_program_text(lines[end][1])):
        end += 1
    texts = {index: text for index, _, text in numbered}
    kept = ((n, texts.get(i, text)) for i, (n, text) in enumerate(lines) if first <= i < end or is_directive(text))
    return [line for line in kept if line[1]]


def _is_program_text(text: str) -> bool:
    return is_directive(text.lstrip("+- ")) or bool(_INSTRUCTION.search(text))


def diff_sides(lines: Sequence[Line]) -> tuple[list[Line], list[Line]] | None:
    """The old and the new text of a unified diff. Above its hunk, only directives count."""
    hunks = [index for index, (_, text) in enumerate(lines) if HUNK.match(text)]
    if not hunks and (not any(text[0] in "+-" for _, text in lines) or any(is_before(text) for _, text in lines)):
        return None
    if len(hunks) > 1:
        cause = "the diff leaves lines out between its hunks; make it of two programs alone, with diff -U999999"
        raise InputError(cause, line=lines[hunks[1]][0])
    if hunks:
        lines = [*(line for line in lines[: hunks[0]] if line[1][0] == "."), *_hunk(lines[hunks[0] :])]

    for number, text in lines:
        if text[0] == "-" and is_directive(text[1:].strip()):
            raise InputError(
                "the diff changes a directive; its sides must be one program each, in one mode", line=number
            )

    def side(own: str, other: str) -> list[Line]:
        kept = ((number, text.removeprefix(own).strip()) for number, text in lines if text[0] != other)
        return [line for line in kept if line[1]]

    return side("-", "+"), side("+", "-")


def _hunk(lines: Sequence[Line]) -> list[Line]:
    """Its header counts its lines. A diff that was cut short would pass for that of two shorter programs."""
    (first, header), *body = lines
    old, new = (int(part.partition(",")[2] or 1) for part in header.split()[1:3])
    kept: list[Line] = []
    previous = first
    for number, text in body:
        # Blank lines are not delivered, and are common to both sides.
        old, new, previous = old - (number - previous - 1), new - (number - previous - 1), number
        if max(old, new) <= 0 and (text[0] not in "+-" or text == "--") and not _is_program_text(text):
            break
        if text[0] != "\\":
            old, new = old - (text[0] != "+"), new - (text[0] != "-")
            kept.append((number, text))
    # The blank line below a dump is often lost in pasting.
    if old != new or old > int(bool(kept) and kept[-1][1] == "s_endpgm"):
        raise InputError("the diff does not have the number of lines that this header gives", line=first)
    return kept


def is_before(text: str) -> bool:
    return text[:7].lower() == ".before"


def has_variants(lines: Sequence[Line]) -> bool:
    return any(text.startswith("//~") for _, text in lines)


def from_test_checks(lines: Sequence[Line], target: Target | None) -> Iterator[Line]:
    """With each check of aco_tests that holds for the target as an instruction, and the C++ around them left out."""
    if not any(_CHECK.match(text) for _, text in lines):
        yield from lines
        return
    serial = count()
    for number, text in lines:
        if text.startswith("//;"):
            raise InputError("the Python in aco_tests (//;) is not run; write out what it would check", line=number)
        if not (check := _CHECK.match(text)):
            if text.startswith("//") or _is_program_text(text) or not _CODE.fullmatch(text.partition("//")[0].strip()):
                yield number, text
        elif not check["variant"] or (target and _holds_for(check["variant"], target, number)):
            if placeholder := re.search(r"[#$@]\w+", check["text"]):
                raise InputError(f"{placeholder[0]} stands for any text; write the text itself", line=number)
            yield number, re.sub(r"%_\b", lambda _: f"%_{next(serial)}", check["text"])


def _holds_for(variant: str, target: Target, number: int) -> bool:
    if len(variant) > 60 or len(re.findall("[*+{]", variant)) > 4:
        raise InputError("this variant is too intricate to match in good time", line=number)
    try:
        return bool(re.fullmatch(variant, target.gfx.name.lower()))
    except (re.error, OverflowError) as error:
        raise InputError(f"the variant {variant} is not a regular expression: {error}", line=number) from None
