"""The third part of a rule: a condition, in C, on the driver's options and the shader's execution mode."""

import re
from collections.abc import Callable

from ir.errors import InputError

_MODE_TEST = re.compile(r"nir_is_(denorm_preserve|denorm_flush_to_zero|rounding_mode_rtz|rounding_mode_rtne)")
_MODE_ARGUMENTS = re.compile(r"\(info->float_controls_execution_mode,(16|32|64)\)")
_OF_THE_DRIVER = re.compile(r"options->\w+|info->stage|MESA_SHADER_\w+|nir_(lower|float_muladd)_\w+|\d\w*")
"""These choose where a rule is wanted, and leave the meaning of the instructions alone."""

ModeTest = Callable[[str, int], set[bool]]
"""What a function, named by an ending such as `denorm_preserve`, can return for a bit size."""


def _split(text: str, separator: str) -> list[str]:
    """Outside parentheses."""
    parts, depth, start = [], 0, 0
    for found in re.finditer(rf"[()]|{re.escape(separator)}", text):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth == 0 and found[0] == separator:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def _is_enclosed(text: str) -> bool:
    """Whether its first parenthesis is closed by its last character."""
    depths = [text[:end].count("(") - text[:end].count(")") for end in range(1, len(text))]
    return text.startswith("(") and text.endswith(")") and min(depths) > 0


class Options:
    """Any part that is not about the execution mode may be true or false."""

    def __init__(self, condition: str) -> None:
        self.text = "".join(condition.split())
        if self.text.count("(") != self.text.count(")") or self.text.count("(") + self.text.count("!") > 100:
            raise InputError(f"cannot read the condition {condition}")
        rest = re.sub(_MODE_TEST.pattern + _MODE_ARGUMENTS.pattern, "", self.text)
        names = [x for x in re.findall(r"\w+(?:->\w+)*", rest) if x not in ("true", "false")]
        self.unmodelled = list(dict.fromkeys(name for name in names if not _OF_THE_DRIVER.fullmatch(name)))

    def can_hold(self, test: ModeTest) -> bool:
        return True in self._values(self.text, test)

    def _values(self, text: str, test: ModeTest) -> set[bool]:
        if len(_split(text, "?")) > 1:
            return {False, True}
        for separator, combine in (("||", any), ("&&", all)):
            if len(parts := _split(text, separator)) > 1:
                values = [self._values(part, test) for part in parts]
                return {combine(map(min, values)), combine(map(max, values))}
        operand = text.lstrip("!")
        if _is_enclosed(operand):
            found = self._values(operand[1:-1], test)
        elif mode := re.fullmatch(_MODE_TEST.pattern + _MODE_ARGUMENTS.pattern, operand):
            found = test(mode[1], int(mode[2]))
        else:
            found = {"true": {True}, "false": {False}}.get(operand, {False, True})
        return {value ^ bool((len(text) - len(operand)) % 2) for value in found}
