"""Find ACO's dumps among the lines of a driver's log, and tell the whole ones from the cut and the garbled."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ir import limits
from ir.aco.titles import ABORT, ALLOCATED, DISASSEMBLY, HEADINGS, LOWERED, NIR, TITLES, opens_log
from ir.errors import InputError
from ir.isa.opcodes import MEMORY_OPCODE
from ir.logs.header import Header
from ir.logs.listings import Listing, OpenListing
from ir.text import Excerpt, Line

ONE_THREAD = "dumps are interleaved; compile on one thread"

_OPCODE = rf"(?:[vsp]_\w+|{MEMORY_OPCODE.pattern})"
_DEMAND = r"(?:\( ?\d+ vgpr, \d+ sgpr\) )?"
_OF_A_DUMP = re.compile(
    rf"{_DEMAND}(?:(?:s|l?v)\d+b?: |{_OPCODE}(?: |$))|BB\d+$|/\* logical preds:|ACO shader stage:|//"
    r"|live (?:in|out):(?: %\d+)*$|demand: \d+ vgpr, \d+ sgpr$"
)
_PIECE_OF_A_DUMP = re.compile(
    rf"%\d|\b{_OPCODE}\b|\bBB\d|preds:|\x00|Suppressed \d+ messages|blob data\]|^[\[(<]?(?:\.\.\.|…|snip)"
    r"|^(?:[,=|)*.\]-](?![=*-]{2})|[\d.]+(?:,|$)|0x|[a-z]\w*:[\w\[*-]+(?:[ ,]|$)|[a-z0-9]+_\w+(?: |$)"
    r"|(?:clamp|fi|high|offen|idxen|glc|slc|dlc|gds|lds|tfe|done|vm|compr|undef|(?:attr|mrt|pos|param)\d+)\b)"
)
"""ACO prints an instruction word by word, so what another thread prints can leave the rest on a line of its own."""
_LAST = re.compile(
    r"\b(?:s_endpgm|s_setpc_b64|p_jump_to_epilog|p_end_with_regs|p_return|p_discard_if -1|s_and_saveexec_b\d\d 0)\b"
)
"""In Mesa 25.0, a ray-tracing pipeline that is compiled whole ends by discarding every lane."""
_CONSTANT_DATA = re.compile(r"\[\d+\](?: [0-9a-f]{8})+$")
_LOWERED = re.compile(r"\( ?\d+ clk\)")
_NO_DISASSEMBLER = "falling back to print_program."


@dataclass(frozen=True, slots=True)
class Dump:
    title: str
    line: int
    lines: list[Line]
    headers: frozenset[Header]
    """Of the NIR above it. Merged stages have two, and one program."""
    fault: InputError | None
    """Why it is not whole."""
    nir: tuple[Listing, ...] = ()
    """What stands above it, for each of its stages."""
    code: tuple[Listing, ...] = ()
    """What stands below it: the dump after lowering, and the disassembly."""


class _OpenDump:
    def __init__(self, title: str, line: int, headers: frozenset[Header], nir: tuple[Listing, ...]) -> None:
        self.title, self.line, self.headers, self.nir = title, line, headers, nir
        self.fault: InputError | None = None
        self.kept = Excerpt()
        self.is_whole = False
        self.is_lowered = False

    def take(self, line: Line) -> bool:
        """Whether the dump goes on after this line."""
        number, text = line
        if _OF_A_DUMP.match(text):
            if text.startswith("BB"):
                self.is_whole = False
            elif not self.is_whole and _LAST.search(text):
                self.is_whole = True
        elif not (self.is_whole and _CONSTANT_DATA.match(text)):
            if self.is_whole:
                return text not in (LOWERED, DISASSEMBLY)
            if _LOWERED.match(text):
                self.is_lowered = True
            elif text in (LOWERED, DISASSEMBLY):
                self.fault = self.fault or self.cut(f'the "{self.title}" dump breaks off', number)
            elif _PIECE_OF_A_DUMP.search(text[: limits.LINE]):
                self.fault = InputError(f"lines are lost or {ONE_THREAD} (found: {text[:60]})", line=number)
            return not (self.fault or self.is_lowered)
        try:
            self.kept.add(line)
        except InputError as error:
            self.fault = error
        return not self.fault

    def cut(self, cause: str, number: int) -> InputError | None:
        return None if self.is_whole else InputError(cause, line=number)

    def close(self, fault: InputError | None = None) -> Iterator[Dump]:
        # With ACO_DEBUG=perfinfo, Mesa 24.3 prints the final machine code too, under the same title.
        if not self.is_lowered:
            yield Dump(self.title, self.line, self.kept.lines, self.headers, self.fault or fault, self.nir)


class _Scanner:
    def __init__(self, keeps_listings: bool) -> None:
        self.keeps_listings = keeps_listings
        self.listing: OpenListing | None = None
        self.listings: list[Listing] = []
        """Those since the last dump."""
        self.allocated: Dump | None = None
        """A dump that waits for its machine code."""
        self.dump: _OpenDump | None = None
        self.header: list[str] | None = None
        self.headers: set[Header] = set()
        """Of the NIR since the last dump."""
        self.abort: int | None = None
        self.skips_title = False
        self.prefix: re.Pattern[str] | None = None
        """What stood before the last title. A logger may put the like before every line."""

    def scan(self, lines: Iterable[Line]) -> Iterator[Dump | InputError]:
        number = 1
        for number, text in lines:
            if text[-1] == ":" and opens_log(text):
                yield from self._open(number, text)
                continue
            if not (text := self._bare(text)):
                continue
            if self.dump:
                if self.dump.take((number, text)):
                    continue
                yield from self._closed(self.dump.close())
            if self.keeps_listings:
                yield from self._list((number, text))
            if self.header is not None:
                self._read_header(text)
            elif self.abort and not text.startswith("In file "):
                yield InputError(f"ACO reported an error and printed no further dump: {text[:200]}", line=self.abort)
                self.abort = None
            elif text.endswith(_NO_DISASSEMBLER):
                self.skips_title = True
        if self.dump:
            yield from self.dump.close(self.dump.cut(f'the log ends inside the "{self.dump.title}" dump', number))
        yield from self._end_listings()

    def _closed(self, dumps: Iterable[Dump]) -> Iterator[Dump]:
        for dump in dumps:
            if self.keeps_listings and dump.title == ALLOCATED:
                self.allocated = dump
            else:
                yield dump
        self.dump = None

    def _list(self, line: Line) -> Iterator[Dump]:
        number, text = line
        is_title = text in (LOWERED, DISASSEMBLY)
        if self.listing and (is_title or not self.listing.take(line)):
            if self.listing.title == DISASSEMBLY:
                yield from self._end_listings()
            self._end_listing()
        if is_title and self.allocated:
            self.listing = OpenListing(text, number)

    def _end_listing(self) -> None:
        self.listings += [self.listing.close()] if self.listing else []
        self.listing = None

    def _end_listings(self) -> Iterator[Dump]:
        self._end_listing()
        if self.allocated:
            yield replace(self.allocated, code=tuple(self.listings))
            self.allocated, self.listings = None, []

    def _bare(self, text: str) -> str:
        return text[found.end() :] if self.prefix and (found := self.prefix.match(text)) else text

    def _read_header(self, text: str) -> None:
        assert self.header is not None
        if text.startswith(("decl_", "impl ")):
            self.headers.add(Header.parse(self.header))
            self.header = None
        elif len(self.header) < 1000:
            self.header.append(text[:200])

    def _open(self, number: int, text: str) -> Iterator[Dump | InputError]:
        title = next(title for title in HEADINGS if text.endswith(title))
        mixed = None
        yield from self._end_listings()
        if self.dump:
            if text != title and not self.dump.is_whole and _OF_A_DUMP.match(self._bare(text)):
                mixed = InputError(ONE_THREAD, line=number)
            cause = f'the "{self.dump.title}" dump breaks off: the log was cut here, or {ONE_THREAD}'
            yield from self.dump.close(mixed or self.dump.cut(cause, number))
        lead = text.removesuffix(title).rstrip()
        numbers_left_open = r"\d++".join(map(re.escape, re.split(r"\d+", lead[:200])))
        self.prefix = re.compile(f"{numbers_left_open}(?: |$)") if lead and not _OF_A_DUMP.match(lead) else None
        if self.header is not None:
            self.headers.add(Header())
        self.dump, self.header = None, [] if title == NIR else None
        self.abort = number if title == ABORT else None
        if title in TITLES and not self.skips_title:
            self.dump = _OpenDump(title, number, frozenset(self.headers), tuple(self.listings))
            self.headers, self.listings = set(), []
        elif title == NIR and self.keeps_listings:
            self.listing = OpenListing(title, number)
        self.skips_title = False


def find_dumps(lines: Iterable[Line], with_listings: bool = False) -> Iterator[Dump | InputError]:
    """The dumps in order, and between them the errors that ACO itself reported."""
    return _Scanner(with_listings).scan(lines)
