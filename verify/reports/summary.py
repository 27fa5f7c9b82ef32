"""The end of a run, in Markdown that reads as well in a terminal as in a merge request."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from verify.reports.outcome import STATUSES, ReportEntry
from verify.reports.text import counted
from verify.results import Verdict

_MOST_LISTED = 20
_WORST_FIRST = (Verdict.REFUTED, *(status for status in reversed(STATUSES) if status != Verdict.REFUTED))


def worst_first(outcome: ReportEntry) -> tuple[bool, int]:
    return not outcome.fails, _WORST_FIRST.index(outcome.status)


def counts(outcomes: Sequence[ReportEntry]) -> dict[str, int]:
    found = Counter(outcome.status for outcome in outcomes)
    return {status: found[status] for status in STATUSES if found[status]}


def totals(outcomes: Sequence[ReportEntry]) -> str:
    marks = {"known": sum(o.is_known for o in outcomes), "from the store": sum(o.is_stored for o in outcomes)}
    notes = ", ".join(f"{count} {what}" for what, count in marks.items() if count)
    text = ", ".join(f"{count} {status}" for status, count in counts(outcomes).items())
    return f"{text} ({notes})" if notes else text


def facts(outcomes: Sequence[ReportEntry]) -> Iterator[tuple[str, str]]:
    """What the verdicts cover and rest on. Where that holds for only some pairs, their number follows."""
    checked = [outcome for outcome in outcomes if not outcome.is_error]
    logged = [outcome.provenance for outcome in checked if outcome.provenance]

    def listed(values: Iterable[str], separator: str = ", ") -> str:
        return separator.join(
            value if n == len(checked) else f"{value} ({counted(n, 'pair')})" for value, n in Counter(values).items()
        )

    found = {
        "Not proved because of": listed(outcome.cause for outcome in checked if outcome.cause),
        "Targets": listed(outcome.target for outcome in checked),
        "Passes spanned": listed((", ".join(provenance.spans) for provenance in logged), "; "),
        "Not checked": listed((what for outcome in checked for what in outcome.unchecked), "; "),
        "Wave size": listed(provenance.wave for provenance in logged),
        "Float mode": listed(provenance.mode for provenance in logged),
        "Version of Mesa": listed(provenance.mesa for provenance in logged),
        "Liberties needed": listed(liberty for outcome in checked for liberty in outcome.liberties),
        "Assumed of the hardware": listed(answer for outcome in checked for answer in outcome.assumes),
    }
    return ((label, text) for label, text in found.items() if text)


def code(text: str) -> str:
    """Users' text, which must not act as Markdown."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}" if fence == "`" else f"{fence} {text} {fence}"


def _words(text: str) -> str:
    """Words that may be a user's, as those of `.spans` are. Without these marks they form no link, tag or mention."""
    return (
        text
        if re.fullmatch(r"(?:[A-Za-z0-9 ,;()='+/-]|(?<=\d)\.(?=\d)|(?<=[a-z0-9])_(?=[a-z0-9]))*", text)
        else code(text)
    )


def summary_lines(outcomes: Sequence[ReportEntry], seconds: float) -> Iterator[str]:
    files = list(dict.fromkeys(outcome.file for outcome in outcomes))
    where = code(files[0]) if len(files) == 1 else counted(len(files), "file")
    yield from ("", f"wavecheck: {counted(len(outcomes), 'pair')} in {where}, {seconds:.0f} s", "")
    bad = sorted((outcome for outcome in outcomes if not outcome.is_good), key=worst_first)
    for outcome in bad[:_MOST_LISTED]:
        place = f" in {code(outcome.file)}" * (len(files) > 1) + f" on {outcome.target}" * bool(outcome.target)
        reason = f": {code(outcome.reason[:200])}" * bool(outcome.reason)
        yield f"- **{outcome.status}**{' (known)' * outcome.is_known} {code(outcome.title)}{place}{reason}"
    if len(bad) > _MOST_LISTED:
        yield f"- and {len(bad) - _MOST_LISTED:,} more"
    yield from (f"- {label}: {_words(text)}" for label, text in facts(outcomes))
    yield ""
