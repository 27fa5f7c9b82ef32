"""Pairs written as one program and the edits that make its `after`."""

import ir
from verify import Settings, check


def block(number, logical=(), linear=None, kind=""):
    edges = ("".join(f"BB{n}, " for n in sources) for sources in (logical, logical if linear is None else linear))
    return "BB{}; /* logical preds: {}/ linear preds: {}/ kind: {} */".format(number, *edges, kind)


def edited(text, edits):
    for old, new in edits.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def pair(before, after, header=".target gfx10.3"):
    """`after` is a program, or replacements to make in `before`."""
    after = edited(before, after) if isinstance(after, dict) else after
    return ir.parse(f"{header}; .before; {before}; .after; {after}".replace("; ", "\n"))


def result(before, after, header=".target gfx10.3", **settings):
    (found,) = check(pair(before, after, header), Settings(**{"waves": 256, "timeout": 10, **settings}))
    return found


def verdict(before, after, header=".target gfx10.3", **settings):
    return str(result(before, after, header, **settings).verdict)
