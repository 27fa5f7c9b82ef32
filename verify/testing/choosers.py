"""Ways to settle the choices of `before`."""

from collections.abc import Sequence

import numpy as np

from emu.interpreter.liberties import Chooser, Log, Operation, Option, Undecided
from emu.interpreter.state import State
from emu.interpreter.words import Word, in_any_lane, merge
from emu.kernels.arrays import Array


def _within(lanes: Array, options: Sequence[Option]) -> Array:
    """A scalar instruction has one choice for the wave."""
    return lanes if options[0].lanes.shape[1] > 1 else in_any_lane(lanes)


class Follower:
    """Does in each lane what `after` did there. The sign of a zero is left loose, as no operation shows it.

    What `after` did for a result of the same name counts first. Where it did neither thing, an `eager` follower takes
    an option that needs no operation. Where it did both under other names, a `restless` one takes the option.
    """

    def __init__(self, log: Log, eager: bool, restless: bool) -> None:
        self.log, self.eager, self.restless = log, eager, restless

    def choose(self, operation: Operation, value: Word, options: Sequence[Option], state: State) -> Word:
        if operation.op == "zero":
            return Undecided().choose(operation, value, options, state)
        is_open = np.logical_or.reduce([option.lanes for option in options])
        for named in (True, False):
            if named or not self.restless:
                is_open = is_open & ~_within(self.log.has(operation, is_open, named), options)
            for option in options:
                if option.operation and is_open.any():
                    lanes = _within(self.log.has(option.operation, is_open & option.lanes, named), options)
                    value, is_open = merge(lanes, option.value, value), is_open & ~lanes
        # A med3 gives the least of its operands if one is a NaN, as a max does whose min handed the NaN on.
        hands_nan_on = operation.op == "result" and ("min" in operation.params[1]) != self.restless
        for option in options if self.eager else ():
            if not option.operation or hands_nan_on:
                lanes = is_open & option.lanes
                value, is_open = merge(lanes, option.value, value), is_open & ~lanes
        return value


class Enumerator:
    """Tries every way to make the first choices of some lanes, in copies of a wave that are numbered from 0.

    A copy's number is read digit by digit, each in the base of the choice at hand. Once the bases multiply to more than
    the number of copies, not every way would be tried, and the choices go to `rest`, as do those of the other lanes.
    """

    def __init__(self, numbers: Array, copies: int, lanes: Array, rest: Chooser) -> None:
        self.digits = np.broadcast_to(numbers, lanes.shape).copy()
        self.ways = np.ones(lanes.shape, np.int64)
        self.copies, self.lanes, self.rest = copies, lanes, rest

    def choose(self, operation: Operation, value: Word, options: Sequence[Option], state: State) -> Word:
        distinct: list[Array] = []
        for option in options:
            is_new = option.lanes
            for earlier, lanes in zip(options, distinct, strict=False):
                is_same = (earlier.value.bits == option.value.bits) & (
                    earlier.value.open_bits == option.value.open_bits
                )
                is_new = is_new & ~(lanes & is_same)
            distinct.append(is_new)
        base = 1 + np.sum(distinct, axis=0)
        is_tried = self.lanes & (self.ways * base <= self.copies) & (base > 1)
        if base.shape[1] == 1:
            # A scalar's choice is that of the first of the lanes.
            is_tried = is_tried & (np.cumsum(self.lanes, axis=1) == 1)
        digit = np.where(is_tried, self.digits % base, 0)
        self.digits, self.ways = (
            np.where(is_tried, self.digits // base, self.digits),
            np.where(is_tried, self.ways * base, self.ways),
        )
        if base.shape[1] == 1:
            digit, is_tried = digit.max(axis=1, keepdims=True), in_any_lane(is_tried)
        others = [option._replace(lanes=option.lanes & ~is_tried) for option in options]
        chosen = self.rest.choose(operation, value, others, state)
        for option, lanes in zip(options, distinct, strict=True):
            digit = digit - lanes
            chosen = merge(is_tried & lanes & (digit == 0), option.value, chosen)
        return chosen
