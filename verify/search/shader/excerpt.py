"""The few instructions at which two long programs part, and a small pair made of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, permutations
from typing import TypeAlias

from emu.isa.lift import Step
from emu.isa.storage import Bytes, pieces
from emu.terms.term import Term, postorder
from ir.aco.access import is_access
from ir.aco.program import SCC, Block, Definition, Instruction, Operand, Program, RegClass, Source, Temp
from ir.isa.constants import Constant
from verify.search.comparison import hardware
from verify.search.shader.events import Computed
from verify.search.shader.inputs import Runnable
from verify.search.shader.walk import Walk, computes

Key: TypeAlias = tuple[Term, ...]
"""A value as the hardware computes it, which is the same whichever side, name or register has it."""
_MOST_STEPS = 12


class Keys:
    def __init__(self, runnable: Runnable) -> None:
        self._runnable = runnable
        self._plain: dict[Term, Term] = {}

    def __call__(self, terms: Iterable[Term]) -> Key:
        roots, plain = self._runnable(terms), self._plain
        for term in postorder(roots, plain.__contains__):
            if term not in plain:
                plain[term] = hardware(term, [plain[arg] for arg in term.args])
        return tuple(plain[root] for root in roots)


@dataclass(frozen=True, slots=True, eq=False)
class Producer:
    position: int
    step: Step
    results: tuple[Key, ...]
    operands: tuple[Key | None, ...]


class Slice:
    """One side's instructions that lead to a value, back to where the sides agree."""

    def __init__(self, walk: Walk, keys: Keys, value: Computed) -> None:
        def operand_key(data: Bytes | None) -> Key | None:
            return keys(pieces(data)) if data else None

        self.instruction = value.instruction
        """At which the sides part."""
        self.producers: dict[Key, Producer] = {}
        self.taken: set[Producer] = set()
        for position, (step, operands) in enumerate(zip(walk.lifted.steps, walk.operands, strict=True)):
            instruction = step.instruction
            is_the_access = instruction is value.instruction and is_access(instruction)
            if is_the_access or (computes(instruction) and not instruction.dual):
                producer = Producer(position, step, tuple(map(keys, step.values)), tuple(map(operand_key, operands)))
                self.taken |= {producer} if is_the_access else set()
                for key in producer.results:
                    if key not in producer.operands:
                        self.producers.setdefault(key, producer)
        self.roots = (
            [result for access in self.taken for result in access.results[:1]] if self.taken else [keys(value.terms)]
        )

    def inputs(self) -> list[Key]:
        made = {key for producer in self.taken for key in producer.results if key not in producer.operands}
        wanted = (*self.roots, *(key for producer in self.steps() for key in producer.operands if key))
        return [key for key in dict.fromkeys(wanted) if key not in made and any(term.op != "const" for term in key)]

    def steps(self) -> list[Producer]:
        return sorted(self.taken, key=lambda producer: producer.position)


def narrow(before: Slice, after: Slice, differs: Callable[[Key, Key], bool], keys: tuple[Key, Key]) -> bool:
    """Where no names pair the values, follow a difference up while both sides compute it in the same way."""
    old, new = before.producers.get(keys[0]), after.producers.get(keys[1])
    if not (old and new and differs(*keys)):
        return False
    while old.step.instruction.opcode == new.step.instruction.opcode:
        operands = ((a, b) for a, b in zip(old.operands, new.operands, strict=False) if a and b and differs(a, b))
        above = next(((a, b) for a, b in operands if a in before.producers and b in after.producers), None)
        if not above or before.producers[above[0]].position >= old.position:
            break
        keys, old, new = above, before.producers[above[0]], after.producers[above[1]]
    for side, key, producer in ((before, keys[0], old), (after, keys[1], new)):
        side.roots, side.taken, side.instruction = [key], set(), producer.step.instruction
    return True


def widen(before: Slice, after: Slice) -> None:
    """Take in what only one side computes, and then what one reads where the other has looked through it."""
    sides = ((before, after), (after, before))
    while len(before.taken) + len(after.taken) < 2 * _MOST_STEPS:
        options = [
            (key not in other.producers, own.producers[key].position, index, own.producers[key])
            for index, (own, other) in enumerate(sides)
            for key in own.inputs()
            if key in own.producers and key not in other.inputs() and _is_worth_taking(key, own, other)
        ]
        if not options:
            return
        *_, index, producer = max(options, key=lambda option: option[:3])
        sides[index][0].taken.add(producer)


def _is_worth_taking(key: Key, own: Slice, other: Slice) -> bool:
    nearby = {*own.inputs(), *other.inputs()}
    return key not in other.producers or key in own.roots or not nearby.isdisjoint(own.producers[key].operands)


def as_pair(before: Slice, after: Slice, source: Source, block: Block) -> Source | None:
    """None if it would show nothing, or a difference that the programs do not have."""
    inputs = list(dict.fromkeys((*before.inputs(), *after.inputs())))
    if len(before.roots) != len(after.roots) or not (before.taken or after.taken):
        return None
    # As an input of a pair, a value that only one side reads would lose its tie to what the other side reads of it.
    old, new = (
        [key for key in own.inputs() if key not in other.inputs()] for own, other in permutations((before, after))
    )
    if any(_is_made_of(a, b) or _is_made_of(b, a) for a in old for b in new):
        return None
    programs = [
        Program((Block(tuple(_body(side, inputs)), block.mode),), source.before.wave) for side in (before, after)
    ]
    return replace(source, before=programs[0], after=programs[1], provenance=None)


def _is_made_of(key: Key, other: Key) -> bool:
    return not set(postorder(key)).isdisjoint(term for term in other if term.op != "const")


def _class_of(key: Key) -> RegClass:
    size = sum(term.width for term in key) // 8
    return RegClass(bool(size % 4) or any(term.varying for term in key), size)


def _body(side: Slice, inputs: Sequence[Key]) -> Iterator[Instruction]:
    temps = {key: Temp(f"in{i}", _class_of(key)) for i, key in enumerate(inputs)}
    numbers = count()
    yield Instruction("p_startpgm", tuple(map(Definition, temps.values())))

    def held(key: Key, reg_class: RegClass) -> Iterator[Instruction]:
        """Copies are not among the steps, so a constant or a move between banks is made afresh."""
        if key not in temps or (reg_class.is_vgpr and not temps[key].reg_class.is_vgpr):
            fields = (part for term in key for part in term.split(min(term.width, 32)))
            literals = (Operand(Constant(f"{part.value or 0:#0{part.width // 4 % 8 + 2}x}")) for part in fields)
            sources = (Operand(temps[key]),) if key in temps else tuple(literals)
            temps[key] = Temp(f"copy{next(numbers)}", reg_class)
            yield Instruction(
                "p_create_vector" if len(sources) > 1 else "p_parallelcopy", (Definition(temps[key]),), sources
            )

    for producer in side.steps():
        instruction, operands = producer.step.instruction, []
        for operand, key in zip(instruction.operands, producer.operands, strict=True):
            if key and operand.temp and operand.name:
                scalar = temps.get(key)
                yield from held(key, operand.temp.reg_class)
                operand = replace(operand, source=_placed(temps[key], operand.temp))
                temps[key] = scalar or temps[key]
            operands.append(operand)
        definitions = [replace(d, temp=_placed(d.temp, d.temp)) for d in instruction.definitions]
        temps |= {key: definition.temp for key, definition in zip(producer.results, definitions, strict=True)}
        yield replace(instruction, definitions=tuple(definitions), operands=tuple(operands))
    for number, key in enumerate(side.roots):
        yield from held(key, _class_of(key))
        yield Instruction("p_unit_test", (), (Operand(Constant(str(number))), Operand(temps[key])))


def _placed(temp: Temp, original: Temp) -> Temp:
    """Of its register only what gives an instruction its meaning: SCC, or a place within a dword."""
    register = original.register
    matters = register and (not original.name or register.start % 4 or register.is_special(SCC))
    return replace(temp, register=register if matters else None)
