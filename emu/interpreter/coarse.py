"""Arithmetic in which the commonest liberties make no difference. It is no hardware's, so it can refute nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from emu.interpreter.state import Hardware, State
from emu.interpreter.templates import Template
from emu.interpreter.words import Word
from emu.kernels import KERNELS
from emu.kernels.arrays import Array
from emu.terms.term import Term
from ir.isa.types import FORMATS


def _plain(width: int, x: Array) -> Array:
    """There is one zero and one NaN."""
    form = FORMATS[width]
    magnitude = x & form.sign - 1
    return np.asarray(np.where(magnitude > form.infinity, x.dtype.type(form.generated_nan), x * (magnitude != 0)))


def _unfused(width: int, mode: str, flushes: bool, a: Array, b: Array, c: Array) -> Array:
    total: Array = KERNELS["fadd"](width, mode, flushes, KERNELS["fmul"](width, mode, flushes, a, b), c)
    return total


def _coarse(term: Term, call: Callable[..., Array], rounding: str) -> Callable[..., Array]:
    if term.op == "result":
        return partial(_plain, term.width)
    if term.op == "nan_from":
        return lambda result, *_: result
    if term.op == "fma" and len(term.args) == 3:
        return partial(_unfused, term.width, rounding if term.params[0] == "odd" else term.params[0], term.params[1])
    return call


@lru_cache(1 << 13)
def _coarsened(template: Template) -> Template:
    rounding = template.mode.round32
    return replace(
        template, steps=[(slot, x, _coarse(x, call, rounding), args) for slot, x, call, args in template.steps]
    )


class Coarse(Hardware):
    """Every multiply-add rounds twice. Two sides that agree so need no slower run that tracks each liberty."""

    def compute(self, template: Template, inputs: Sequence[Word], state: State, name: str) -> Sequence[Array]:
        return (_coarsened(template) if template.has_floats else template).run([word.bits for word in inputs])
