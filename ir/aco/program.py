"""Programs as immutable data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Literal

from ir.aco.dialects import DEFAULT_DIALECT, Dialect
from ir.aco.memory import NO_FIELDS, MemoryFields
from ir.isa.constants import Constant
from ir.isa.dpp import Dpp
from ir.isa.mode import FloatMode
from ir.isa.target import Target


@dataclass(frozen=True, slots=True)
class RegClass:
    """`s2`, `v1`, `v2b` or `lv1`."""

    is_vgpr: bool
    size: int
    """In bytes."""
    linear: bool = False

    def __str__(self) -> str:
        bank = "lv" if self.linear else "v" if self.is_vgpr else "s"
        return f"{bank}{self.size}b" if self.size % 4 else f"{bank}{self.size // 4}"


@dataclass(frozen=True, slots=True)
class Register:
    """A run of bytes in the scalar or the vector register file. Special registers have ACO's SGPR numbers."""

    is_vgpr: bool
    start: int
    size: int

    @property
    def number(self) -> int:
        return self.start // 4

    @property
    def is_exec(self) -> bool:
        return not self.is_vgpr and self.number in (EXEC, EXEC + 1)

    def is_special(self, number: int) -> bool:
        return not self.is_vgpr and self.number == number


VCC, M0, NULL, EXEC, SCC = 106, 124, 125, 126, 253
SPECIAL_REGISTERS = {
    name: Register(False, 4 * number, size)
    for name, number, size in (
        ("vcc", VCC, 8),
        ("vcc_lo", VCC, 4),
        ("vcc_hi", VCC + 1, 4),
        ("m0", M0, 4),
        ("null", NULL, 4),
        ("exec", EXEC, 8),
        ("exec_lo", EXEC, 4),
        ("exec_hi", EXEC + 1, 4),
        ("scc", SCC, 4),
    )
}


@dataclass(frozen=True, slots=True)
class Temp:
    """A temporary, perhaps in a register. `%0:exec` is a bare register: it has no name."""

    name: str | None
    reg_class: RegClass
    register: Register | None = None


@dataclass(frozen=True, slots=True)
class Undef:
    reg_class: RegClass


@dataclass(frozen=True, slots=True)
class Operand:
    source: Temp | Constant | Undef
    neg: bool = False
    """On a packed operand: both halves."""
    abs: bool = False
    half: str | None = None
    """`hi` or `lo`. In a mix, either also says that the operand is an f16."""
    swizzle: str = "xy"
    """The halves that feed the low and the high result of a packed instruction."""
    neg_half: str | None = None
    """`lo` or `hi`: on a packed operand, the one result whose input is negated."""
    flags: frozenset[str] = frozenset()

    def with_source(self, source: Temp | Constant | Undef) -> "Operand":
        """As `dataclasses.replace`, which is several times slower."""
        return Operand(source, *_OPERAND_MODIFIERS(self))

    @property
    def temp(self) -> Temp | None:
        return self.source if isinstance(self.source, Temp) else None

    @property
    def name(self) -> str | None:
        return self.source.name if isinstance(self.source, Temp) else None

    @property
    def is_vgpr(self) -> bool:
        return not isinstance(self.source, Constant) and self.source.reg_class.is_vgpr

    @property
    def has_modifiers(self) -> bool:
        return bool(self.neg or self.abs or self.half or self.neg_half or self.swizzle != "xy")


@dataclass(frozen=True, slots=True)
class Definition:
    temp: Temp
    flags: frozenset[str] = frozenset()
    """`nuw`, `noCSE`, `kill`, `no-contract`, `no-reassoc` (both: `precise`), `Sz`, `Inf`, `NaN` (preserved)."""


PRECISE = frozenset({"no-contract", "no-reassoc"})
PRESERVED = ("Sz", "Inf", "NaN")


@dataclass(frozen=True, slots=True)
class Selection:
    """An SDWA byte or word, in bytes from the start of the temporary or, once it has one, of its register."""

    offset: int = 0
    size: int = 4
    signed: bool = False

    def __str__(self) -> str:
        if self.size == 4:
            return "dword"
        return f"{'s' if self.signed else 'u'}{'byte' if self.size == 1 else 'word'}{self.offset // self.size}"


@dataclass(frozen=True, slots=True)
class Sdwa:
    sources: tuple[Selection, Selection] = (Selection(), Selection())
    destination: Selection = Selection()
    preserve: bool = False


OMODS = {"*2": 1, "*4": 2, "*0.5": -1}


@dataclass(frozen=True, slots=True)
class Instruction:
    opcode: str
    definitions: tuple[Definition, ...] = ()
    operands: tuple[Operand, ...] = ()
    omod: int = 0
    """The power of two by which the result is scaled."""
    clamp: bool = False
    opsel_hi: bool = False
    """The destination is the high half."""
    dpp: Dpp | None = None
    bound_ctrl: bool = False
    fetch_inactive: bool = False
    sdwa: Sdwa | None = None
    fields: tuple[str, ...] = ()
    """What only this opcode's format has, as printed: `imm:4`, `attr0.x`, `op:iadd32`."""
    memory: MemoryFields = NO_FIELDS
    """The same for a memory instruction, an export or a barrier."""
    dual: "Instruction | None" = None
    """The second half of a VOPD pair."""
    masks: tuple[Operand, ...] = ()
    """If it must not run in the lanes that WQM adds: the exact mask that it runs with, and the exec that it leaves."""
    line: int = field(default=0, compare=False)

    def with_values(self, definitions: tuple[Definition, ...], operands: tuple[Operand, ...]) -> "Instruction":
        """As `dataclasses.replace`, which is several times slower."""
        return Instruction(self.opcode, definitions, operands, *_INSTRUCTION_MODIFIERS(self))

    @property
    def parts(self) -> tuple["Instruction", ...]:
        return (self, self.dual) if self.dual else (self,)

    def reads(self) -> Iterator[Temp]:
        operands = self.operands + (self.dual.operands if self.dual else self.masks)
        return iter([operand.source for operand in operands if isinstance(operand.source, Temp)])

    def writes(self) -> Iterator[Temp]:
        definitions = self.definitions + self.dual.definitions if self.dual else self.definitions
        return iter([definition.temp for definition in definitions])

    def number(self, name: str) -> int | None:
        """The value of a numeric field such as `imm:4`."""
        return next((int(f.partition(":")[2], 0) for f in self.fields if f.startswith(f"{name}:")), None)


_OPERAND_MODIFIERS = attrgetter(*(field.name for field in fields(Operand)[1:]))
_INSTRUCTION_MODIFIERS = attrgetter(*(field.name for field in fields(Instruction)[3:]))


@dataclass(frozen=True, slots=True)
class Block:
    instructions: tuple[Instruction, ...]
    mode: FloatMode = field(default_factory=FloatMode)
    label: str | None = None
    logical_predecessors: tuple[str, ...] = ()
    linear_predecessors: tuple[str, ...] = ()
    kind: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Stage:
    """As the first line of a dump names it: `SW (VS+GS), HW (NEXT_GEN_GEOMETRY_SHADER)`."""

    software: tuple[str, ...]
    hardware: str

    @property
    def is_fragment(self) -> bool:
        return self.software == ("FS",)

    @property
    def is_merged(self) -> bool:
        """Whether the hardware starts it with no useful exec, as it does a stage that runs two of the API's."""
        joins = {("VS", "HULL_SHADER"), ("VS", "LEGACY_GEOMETRY_SHADER"), ("TES", "LEGACY_GEOMETRY_SHADER")}
        is_ngg = self.hardware == "NEXT_GEN_GEOMETRY_SHADER"
        return is_ngg or len(self.software) > 1 or (*self.software, self.hardware) in joins

    def __str__(self) -> str:
        return f"SW ({'+'.join(self.software)}), HW ({self.hardware})"


Launch = Literal["any", "full", "merged"]
"""A wave starts with any lanes; with all; or with any exec, which the program is to replace by all lanes."""


@dataclass(frozen=True)
class Program:
    blocks: tuple[Block, ...]
    wave: int = 64
    constant_data: bytes = b""
    """The table that `p_constaddr` points into."""
    dialect: Dialect = DEFAULT_DIALECT
    stage: Stage | None = None
    launch: Launch = "any"
    language: Literal["ACO", "NIR", "machine code"] = "ACO"
    """What it was read from."""

    def instructions(self) -> Iterator[Instruction]:
        return chain.from_iterable([block.instructions for block in self.blocks])

    @cached_property
    def start(self) -> Instruction | None:
        """Its `p_startpgm`. A program without one is a fragment."""
        return next((i for i in self.instructions() if i.opcode == "p_startpgm"), None)

    @cached_property
    def is_allocated(self) -> bool:
        """Whether registers, rather than names, say what an operand is."""
        homeless = {t.name for i in self.instructions() for t in i.writes() if not t.register}
        read = [t for i in self.instructions() for t in i.reads()]
        return (bool(read) or self.language == "machine code") and all(
            t.register and t.name not in homeless for t in read
        )

    @cached_property
    def has_control_flow(self) -> bool:
        return any(block.logical_predecessors or block.linear_predecessors for block in self.blocks)

    def free_temps(self) -> dict[str, Temp]:
        """The temporaries that are read but never defined: a fragment's inputs."""
        defined = {t.name for i in self.instructions() for t in i.writes()}
        free: dict[str, Temp] = {}
        for instruction in self.instructions():
            for temp in instruction.reads():
                if temp.name and temp.name not in defined:
                    free.setdefault(temp.name, temp)
        return free

    def unread_temps(self) -> dict[str, Temp]:
        """The temporaries that are computed but never read: a fragment's results."""
        read = {t.name for i in self.instructions() for t in i.reads()}
        computed = (t for i in self.instructions() if i.opcode != "p_startpgm" for t in i.writes())
        return {t.name: t for t in computed if t.name and t.name not in read}


Known = Literal["given", "read", "defaulted"]
Span = Literal["isel", "ir", "asm"]
"""From NIR to ACO's IR; from there to the end of register allocation; or from there to the machine code."""
SPANS: tuple[Span, ...] = ("isel", "ir", "asm")
IR_ONLY: tuple[Span, ...] = ("ir",)


@dataclass(frozen=True, slots=True)
class Provenance:
    """What is known of a pair that was taken from a driver's log."""

    name: str
    """The shader's, which is the same in every log that holds it."""
    spans: tuple[str, ...]
    """The passes that ran between the two programs."""
    target: Known = "given"
    wave: Known = "defaulted"
    mode: Known = "defaulted"
    mesa: Known = "defaulted"
    launch: Known = "defaulted"
    span: Span = "ir"


@dataclass(frozen=True, slots=True)
class Source:
    """What a `.aco` file holds: one program (`before`) or a pair, and where they run."""

    before: Program
    after: Program | None
    targets: tuple[Target, ...]
    answers: Mapping[str, str] = field(default_factory=dict)
    """To open hardware questions."""
    file: str = "<text>"
    provenance: Provenance | None = None
    mesa: str | None = None
    """The version of Mesa, if it was given or shown."""
    log: str = field(default="", compare=False, repr=False)
    """For a pair with NIR or machine code, which no `.aco` file can hold: a log that reads back as this pair."""

    @property
    def span(self) -> Span:
        return self.provenance.span if self.provenance else "ir"

    @property
    def programs(self) -> tuple[Program, ...]:
        return (self.before, self.after) if self.after else (self.before,)
