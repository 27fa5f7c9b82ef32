"""Read NIR as Mesa 25.0 and 26.2 print it."""

import re
from collections.abc import Sequence
from itertools import takewhile

from ir.errors import InputError
from ir.limits import deep_recursion
from ir.nir.shader import BasicBlock, Body, Def, If, Instr, Loop, Shader, Src
from ir.text import Line

_MOST_NESTING = 2000
_MARK = r"(?:(?:con|div) )?"
_BLOCK = re.compile(rf"{_MARK}block (b\d{{1,9}}):")
_IF = re.compile(r"if %(\d{1,9})(?: \(\w+\))? *(?://.*)?\{")
_LOOP = re.compile(rf"{_MARK}loop *(?://.*)?\{{")
_DEF = re.compile(r"(?:(con|div) )?(1|8|16|32|64)(?:x([2-58]|16))? +%(\d{1,9})(?:\.\S+)? = (.*)")
_SOURCE = re.compile(r"%(\d{1,9})(?: \([^()]*\))??(?:\.([a-z]{1,16}))?(?: \([^()]*\))?")
_ALU = re.compile(r"(\w+)(!?)((?:\.n[su]w)*) (%.*)")
_INTRINSIC = re.compile(r"@(\w+)(?: \((%(?:[^()]|\([^()]*\))*|)\))?(?: \((.*)\))?")
_TEX = re.compile(r"\((\w+)\)(\w+) (.*)")
_TEX_PART = re.compile(r"(?:%(\d{1,9})(?: \([^()]*\))?|(.+)) \((\w+)\)")
_PHI_PART = re.compile(r"(b\d{1,9}): %(\d{1,9})(?: \([^()]*\))?")
_COMMA = re.compile(r", (?![^()]*\))")
_CONSTANT = re.compile(r"0x[0-9a-f]{1,16}|true|false")
_JUMPS = ("break", "continue", "return", "halt", "abort")


class _Reader:
    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines, self.at = (
            [(number, text.strip()) for number, text in lines if not text.strip().startswith(("//", "decl_var "))],
            0,
        )
        self.defs: dict[int, Def] = {}

    def peek(self) -> Line:
        if self.at >= len(self.lines):
            raise InputError("the NIR breaks off: the log was cut here", line=self.lines[-1][0])
        return self.lines[self.at]

    def body(self, depth: int) -> Body:
        """Up to a line that begins with a closing brace."""
        nodes: list[BasicBlock | If | Loop] = []
        while not (line := self.peek())[1].startswith("}"):
            number, text = line
            self.at += 1
            if depth > _MOST_NESTING:
                raise InputError(f"the NIR is nested more than {_MOST_NESTING} deep", line=number)
            if found := _BLOCK.match(text):
                nodes.append(BasicBlock(found[1], number, self._instructions()))
            elif found := _IF.fullmatch(text):
                condition = self._known(Src(int(found[1])), number)
                nodes.append(If(number, condition, self._part(depth, "} else {"), self._part(depth, "}")))
            elif _LOOP.fullmatch(text):
                nodes.append(Loop(number, self._part(depth, "}")))
            else:
                raise _unreadable(line)
        # A function ends in a block of its own, which is empty.
        nodes = nodes if depth else nodes[:-1]
        if [isinstance(node, BasicBlock) for node in nodes] != [True, *[False, True] * (len(nodes) // 2)]:
            raise InputError("a block of NIR is missing above this line: lines are lost", line=line[0])
        return nodes

    def _part(self, depth: int, end: str) -> Body:
        nodes, line = self.body(depth + 1), self.peek()
        self.at += 1
        if line[1] != end:
            raise _unreadable(line)
        return nodes

    def _instructions(self) -> tuple[Instr, ...]:
        found = []
        while not ((line := self.peek())[1][0] == "}" or line[1][-1] == "{" or _BLOCK.match(line[1])):
            found.append(instruction := self._instruction(line))
            for source in instruction.sources if instruction.kind != "phi" else ():
                self._known(source, line[0])
            if (result := instruction.result) and self.defs.setdefault(result.index, result) is not result:
                raise InputError(f"NIR's %{result.index} is defined twice", line=line[0])
            self.at += 1
        return tuple(found)

    def _known(self, source: Src, line: int) -> Src:
        if source.index not in self.defs or max(source.swizzle or (0,)) >= self.defs[source.index].components:
            raise InputError(f"NIR's %{source.index} is not defined as it is read here: lines are lost", line=line)
        return source

    def _instruction(self, line: Line) -> Instr:
        number, (text, _, comment), result = line[0], line[1].partition("//"), None
        if found := _DEF.fullmatch(text := text.strip()):
            result, text = Def(int(found[4]), int(found[2]), int(found[3] or 1), found[1] != "con"), found[5]
        head, _, rest = text.partition(" ")
        if text in _JUMPS and not result:
            return Instr("jump", text, number)
        if head == "call" or head.startswith("deref_"):
            return Instr("other", head, number, result)
        if found := _INTRINSIC.fullmatch(text):
            parts = [part.partition("=") for part in _COMMA.split(found[3] or "")]
            indices = {name: value for name, sign, value in parts if sign}
            words = frozenset(word for name, sign, value in parts for word in (value or name).split())
            return Instr("intrinsic", found[1], number, result, self._sources(found[2], line), words, indices)
        if not result:
            raise _unreadable(line)
        if text == "undefined":
            return Instr("undef", text, number, result)
        if head == "load_const":
            words_ = _CONSTANT.findall(rest)[: result.components]
            if len(words_) == result.components:
                values = tuple(int(word, 16) if word[0] == "0" else int(word == "true") for word in words_)
                return Instr("const", head, number, result, values=values)
        elif head == "phi":
            ways = [_PHI_PART.fullmatch(part) for part in _COMMA.split(rest)]
            if all(ways):
                return Instr("phi", head, number, result, tuple(Src(int(x[2]), role=x[1]) for x in ways if x))
        elif found := _TEX.fullmatch(text):
            return _texture(found, result, number)
        elif found := _ALU.fullmatch(text):
            flags = {*found[3].split(".")[1:], *["exact"] * bool(found[2]), *comment.strip().split(", ")} - {""}
            return Instr("alu", found[1], number, result, self._sources(found[4], line), frozenset(flags))
        raise _unreadable(line)

    def _sources(self, text: str | None, line: Line) -> tuple[Src, ...]:
        sources = []
        for part in _COMMA.split(text) if text else ():
            if not (found := _SOURCE.fullmatch(part)):
                raise _unreadable(line)
            # The components of a value that has more than four are lettered from a.
            letters = "abcdefghijklmnop" if found[2] and found[2][0] < "q" else "xyzw"
            if not set(found[2] or "") <= set(letters):
                raise _unreadable(line)
            sources.append(Src(int(found[1]), tuple(map(letters.index, found[2])) if found[2] else None))
        return tuple(sources)


def _texture(found: re.Match[str], result: Def, number: int) -> Instr:
    sources, words, indices = [], set(), {"dest_type": found[1]}
    for part in _COMMA.split(found[3]):
        if not (named := _TEX_PART.fullmatch(part)):
            words.add(part)
        elif named[1]:
            sources.append(Src(int(named[1]), role=named[3]))
        else:
            indices[named[3]] = named[2]
    return Instr("tex", found[2], number, result, tuple(sources), frozenset(words), indices)


def _unreadable(line: Line) -> InputError:
    return InputError(f"cannot read this line of NIR: {line[1][:100]}", line=line[0])


@deep_recursion()
def read_nir(lines: Sequence[Line], line: int) -> Shader:
    """The lines below a title, which is on `line`. Only the first function is read."""
    head = list(takewhile(lambda x: not x[1].startswith("impl "), lines))
    if len(lines) - len(head) < 2:
        raise InputError("the NIR has no function: the log was cut here", line=line)
    reader = _Reader(lines[len(head) :])
    reader.at = 1
    pairs = (text.partition(":") for _, text in head)
    return Shader(line, {name: value.strip() for name, _, value in pairs}, reader.body(0))
