"""ACO's pseudo instructions that move bits. They never flush or quiet."""

from collections.abc import Callable

from emu.isa.freedom import UNIFORM_COPY
from emu.isa.machine import UnsupportedError
from emu.isa.storage import Bytes, Storage, assemble, bytes_of, map_terms
from emu.terms.bits import first_lane, read_lane
from emu.terms.term import TRUE, Term, const
from ir.aco.binding import constant_arguments, operand_sizes
from ir.aco.program import Instruction, Undef
from ir.isa.constants import Constant


class Mover:
    """One pseudo instruction. All operands are read before any definition is written."""

    def __init__(self, instruction: Instruction, storage: Storage, site: str) -> None:
        self.instruction = instruction
        self.storage = storage
        self.site = site
        self.sizes = [definition.temp.reg_class.size for definition in instruction.definitions]

    def operand(self, index: int, size: int, all_lanes: bool = False) -> Bytes:
        """An operand's bytes. `size` is needed for a constant, whose width is not printed."""
        source = self.instruction.operands[index].source
        if isinstance(source, Constant):
            if size not in (1, 2, 4, 8):
                raise UnsupportedError(f"a constant of {size} bytes in {self.instruction.opcode}")
            return bytes_of(const(source.copied_bits(size), 8 * size))
        if isinstance(source, Undef):
            return self.storage.arbitrary(f"{self.site}.{index}", source.reg_class.size, source.reg_class.is_vgpr)
        data = self.storage.read(source)
        return data if all_lanes or source.reg_class.linear else self.storage.on_active_lanes(data)

    def run(self) -> None:
        storage = self.storage
        active = storage.active
        results = MOVES[self.instruction.opcode](self)
        for definition, data in zip(self.instruction.definitions, results, strict=True):
            reg_class = definition.temp.reg_class
            storage.write(definition.temp, data, active if reg_class.is_vgpr and not reg_class.linear else TRUE)

    def _scalar_from_vector(self, index: int) -> None:
        if self.instruction.operands[index].is_vgpr:
            raise UnsupportedError(f"{self.instruction.opcode} from a VGPR to an SGPR")

    def source_for(self, definition: int, index: int, size: int) -> Bytes:
        reg_class = self.instruction.definitions[definition].temp.reg_class
        if not reg_class.is_vgpr:
            self._scalar_from_vector(index)
        return self.operand(index, size, all_lanes=reg_class.linear)

    def with_clobber(self, result: Bytes) -> list[Bytes]:
        """The scalar forms of some instructions also leave anything in SCC."""
        return [result, *(self.storage.arbitrary(f"{self.site}.scc", 4, False) for _ in self.sizes[1:])]


def _parallelcopy(mover: Mover) -> list[Bytes]:
    return [mover.source_for(index, index, size) for index, size in enumerate(mover.sizes)]


def _create_vector(mover: Mover) -> list[Bytes]:
    sizes = operand_sizes(mover.instruction)
    return [[byte for index, size in enumerate(sizes) for byte in mover.source_for(0, index, size)]]


def _split_vector(mover: Mover) -> list[Bytes]:
    sizes = mover.sizes
    return [mover.source_for(i, 0, sum(sizes))[sum(sizes[:i]) :][:size] for i, size in enumerate(sizes)]


def _extract_vector(mover: Mover) -> list[Bytes]:
    (index,), (size,) = constant_arguments(mover.instruction), mover.sizes
    return [mover.source_for(0, 0, 4 if (index + 1) * size <= 4 else 8)[index * size :][:size]]


def _field_source(mover: Mover) -> Bytes:
    """The operand of `p_extract` or `p_insert`. A field may lie beyond a sub-dword temporary."""
    data = mover.source_for(0, 0, 4)
    return [*data, *mover.storage.arbitrary(f"{mover.site}.rest", 4, True)] if len(data) < 4 else data


def _extract(mover: Mover) -> list[Bytes]:
    index, bits, signed = constant_arguments(mover.instruction)
    field = _field_source(mover)[index * bits // 8 :][: bits // 8]
    size = mover.sizes[0]
    if size > len(field):
        field = bytes_of(assemble(mover.storage.for_bits(field)).resize(8 * size, bool(signed)))
    return mover.with_clobber(field[:size])


def _insert(mover: Mover) -> list[Bytes]:
    index, bits = constant_arguments(mover.instruction)
    zeros = bytes_of(const(0, 64))
    field = _field_source(mover)[: bits // 8]
    return mover.with_clobber([*zeros[: index * bits // 8], *field, *zeros][: mover.sizes[0]])


def _as_uniform(mover: Mover) -> list[Bytes]:
    storage, source = mover.storage, mover.instruction.operands[0].temp
    if not (source and source.reg_class.is_vgpr):
        return [mover.operand(0, mover.sizes[0])]
    data = storage.read_dwords(source)[: mover.sizes[0]]
    if len(data) < mover.sizes[0]:
        raise UnsupportedError("p_as_uniform of a narrower operand")
    lane, copies = first_lane(storage.exec), storage.freedom.flag(UNIFORM_COPY)

    def uniform(term: Term) -> Term:
        first = storage.freedom.read_bits(term, read_lane(term, lane, storage.exec.width))
        return storage.freedom.written(
            copies & storage.active, storage.for_bits(storage.on_active_lanes([(term, 0)]))[0][0], first
        )

    return [map_terms(data, uniform)]


def _elect(mover: Mover) -> list[Bytes]:
    mask = mover.storage.exec
    if mover.sizes[0] * 8 != mask.width:
        raise UnsupportedError("p_elect of something other than a lane mask")
    return [bytes_of(mask & -mask)]


def _start_linear_vgpr(mover: Mover) -> list[Bytes]:
    if mover.instruction.operands:
        raise UnsupportedError("p_start_linear_vgpr with operands")
    return [mover.storage.arbitrary(f"{mover.site}.{i}", size, True) for i, size in enumerate(mover.sizes)]


MOVES: dict[str, Callable[[Mover], list[Bytes]]] = {
    "p_parallelcopy": _parallelcopy,
    "p_wqm": _parallelcopy,
    "p_create_vector": _create_vector,
    "p_split_vector": _split_vector,
    "p_extract_vector": _extract_vector,
    "p_extract": _extract,
    "p_insert": _insert,
    "p_as_uniform": _as_uniform,
    "p_elect": _elect,
    "p_start_linear_vgpr": _start_linear_vgpr,
}
