"""The manual's commands, on whichever page they stand."""

import re

from tests.shared import ROOT

_BLOCK = re.compile(r"```(?:sh|python)\n([^`]*)```\n(?:\n```text\n(.*?)\n```\n)?", re.S)


def documented(words: str) -> tuple[str, list[str]]:
    """The one block of code that has these words, and the lines of output that are shown below it."""
    pages = (page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    [(code, shown)] = [block for page in pages for block in _BLOCK.findall(page) if words in block[0]]
    return code.replace("\\\n", ""), shown.splitlines()
