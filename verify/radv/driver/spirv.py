"""What a pipeline needs to know of a SPIR-V module: entry points, resources, interfaces and float controls."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import islice

from ir.errors import InputError
from verify.radv.driver.request import Descriptor, Shader, Stage, Varying

_MAGIC = 0x07230203
_HEADER_WORDS = 5


class _Op(IntEnum):
    EXTENSION = 10
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    BOOL = 20
    INT = 21
    FLOAT = 22
    VECTOR = 23
    MATRIX = 24
    IMAGE = 25
    SAMPLER = 26
    SAMPLED_IMAGE = 27
    ARRAY = 28
    RUNTIME_ARRAY = 29
    STRUCT = 30
    POINTER = 32
    CONSTANT = 43
    SPEC_CONSTANT = 50
    VARIABLE = 59
    DECORATE = 71
    MEMBER_DECORATE = 72
    COOPERATIVE_MATRIX = 4456
    ACCELERATION_STRUCTURE = 5341


_TYPES = {*range(_Op.BOOL, _Op.POINTER + 1), _Op.ACCELERATION_STRUCTURE}
_BUFFER_BLOCK, _BUILT_IN, _LOCATION, _COMPONENT, _BINDING, _SET, _PER_VERTEX = 3, 11, 30, 31, 33, 34, 5285
_PATCH, _INDEX, _ATTACHMENT, _PER_PRIMITIVE = 15, 32, 43, 5271
_INPUT, _OUTPUT, _PUSH_CONSTANT, _STORAGE_BUFFER = 1, 3, 9, 12
_DIM_BUFFER, _DIM_SUBPASS = 5, 6
_PAYLOADS = (5338, 5342, 5402)  # RayPayloadKHR, IncomingRayPayloadKHR, TaskPayloadWorkgroupEXT
_STAGES: dict[int, Stage] = {
    0: "vert",
    1: "tesc",
    2: "tese",
    3: "geom",
    4: "frag",
    5: "comp",
    5313: "rgen",
    5314: "rint",
    5315: "rahit",
    5316: "rchit",
    5317: "rmiss",
    5318: "rcall",
    5364: "task",
    5365: "mesh",
}
_ARRAYED = {("tesc", _INPUT), ("tesc", _OUTPUT), ("tese", _INPUT), ("geom", _INPUT), ("mesh", _OUTPUT)}
"""Interfaces whose variables have an element for each vertex or primitive."""
_PRIMITIVES = {
    19: "points",
    20: "lines",
    21: "lines_adjacency",
    22: "triangles",
    23: "triangles_adjacency",
    24: "quads",
    25: "isolines",
}
_OUTPUT_VERTICES = 26
_FLOAT_CONTROLS = {
    4459: 1 << 9,  # DenormPreserve
    4460: 1 << 12,  # DenormFlushToZero
    4461: 0b1001001,  # SignedZeroInfNanPreserve
    4462: 1 << 15,  # RoundingModeRTE
    4463: 1 << 18,  # RoundingModeRTZ
}
"""NIR's bits for f16. Those for f32 and f64 are the next two."""
_OPAQUE = {
    _Op.SAMPLER: "SAMPLER",
    _Op.ACCELERATION_STRUCTURE: "ACCELERATION_STRUCTURE_KHR",
    _Op.SAMPLED_IMAGE: "COMBINED_IMAGE_SAMPLER",
}
_UNSIZED = 1024
"""The length of a descriptor array that does not state one."""
_LOCATIONS = 32


def is_spirv(data: bytes) -> bool:
    return _MAGIC in (int.from_bytes(data[:4], "little"), int.from_bytes(data[:4], "big"))


def read_shaders(code: bytes) -> list[Shader]:
    """The module's entry points."""
    if len(code) % 4 or len(code) < 4 * _HEADER_WORDS:
        raise InputError("this SPIR-V module is cut short")
    order = "<" if int.from_bytes(code[:4], "little") == _MAGIC else ">"
    words = struct.unpack(f"{order}{len(code) // 4}I", code)
    try:
        shaders = list(_Module(words).shaders(struct.pack(f"={len(words)}I", *words)))
    except (LookupError, ValueError, RecursionError):
        raise InputError("this SPIR-V module is malformed; spirv-val says how") from None
    if not shaders:
        raise InputError("this SPIR-V module has no entry point of a stage that RADV compiles")
    return shaders


def _string(words: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0]


class _Module:
    def __init__(self, words: Sequence[int]) -> None:
        self.instructions: dict[int, list[Sequence[int]]] = defaultdict(list)
        self.types: dict[int, tuple[int, Sequence[int]]] = {}
        at = _HEADER_WORDS
        while at < len(words):
            length, opcode = divmod(words[at], 1 << 16)
            if not 0 < length <= len(words) - at:
                raise InputError(f"this SPIR-V module is cut short or garbled at byte {4 * at}")
            operands = words[at + 1 : at + length]
            self.instructions[opcode].append(operands)
            if opcode in _TYPES:
                self.types[operands[0]] = (opcode, operands[1:])
            at += length
        self.constants = {o[1]: o[2] for op in (_Op.CONSTANT, _Op.SPEC_CONSTANT) for o in self.instructions[op]}
        self.decorations: dict[int | tuple[int, int], dict[int, int]] = defaultdict(dict)
        for target, decoration, *values in self.instructions[_Op.DECORATE]:
            self.decorations[target][decoration] = values[0] if values else 0
        for target, member, decoration, *values in self.instructions[_Op.MEMBER_DECORATE]:
            self.decorations[target, member][decoration] = values[0] if values else 0
        self.variables = {o[1]: (o[2], self.types[o[0]][1][1]) for o in self.instructions[_Op.VARIABLE]}
        """The storage class and type of each."""

    def shaders(self, code: bytes) -> Iterator[Shader]:
        for model, function, *rest in self.instructions[_Op.ENTRY_POINT]:
            if model not in _STAGES:
                continue
            name, stage = _string(rest), _STAGES[model]
            interface = rest[len(name) // 4 + 1 :]
            modes = [o[1:] for o in self.instructions[_Op.EXECUTION_MODE] if o[0] == function]
            controls = {_FLOAT_CONTROLS[m[0]] << (16, 32, 64).index(m[1]) for m in modes if m[0] in _FLOAT_CONTROLS}
            listed = [self.variables[variable] for variable in interface]
            yield Shader(
                code,
                name.decode(),
                stage,
                self._descriptors(interface),
                any(storage == _PUSH_CONSTANT for storage, _ in self.variables.values()),
                self._interface(interface, stage, _INPUT),
                self._interface(interface, stage, _OUTPUT),
                sum(controls),
                frozenset(_string(operands).decode() for operands in self.instructions[_Op.EXTENSION]),
                tuple(sorted(set(self._attachments()))) if stage == "frag" else (),
                any(self.decorations[variable].get(_INDEX) for variable in interface),
                next((_PRIMITIVES[mode[0]] for mode in modes if mode[0] in _PRIMITIVES), None),
                next((mode[1] for mode in modes if mode[0] == _OUTPUT_VERTICES), None),
                max((self._dwords(type_id) for storage, type_id in listed if storage in _PAYLOADS), default=0),
                frozenset(
                    (self.constants[rows], self.constants[columns])
                    for _, _, _, rows, columns, _ in self.instructions[_Op.COOPERATIVE_MATRIX]
                    if rows in self.constants and columns in self.constants
                ),
            )

    def _element(self, type_id: int) -> tuple[int, int]:
        """What an array of any depth is made of, and how many. Any other type is one of itself."""
        count = 1
        for _ in self.types:
            opcode, operands = self.types[type_id]
            if opcode not in (_Op.ARRAY, _Op.RUNTIME_ARRAY):
                break
            count *= self.constants.get(operands[1], _UNSIZED) if opcode == _Op.ARRAY else _UNSIZED
            type_id = operands[0]
        return type_id, count

    def _dwords(self, type_id: int) -> int:
        type_id, count = self._element(type_id)
        opcode, operands = self.types[type_id]
        if opcode == _Op.STRUCT:
            return count * sum(map(self._dwords, operands))
        if opcode in (_Op.VECTOR, _Op.MATRIX):
            return count * operands[1] * self._dwords(operands[0])
        return count * (2 if opcode == _Op.POINTER or (opcode != _Op.BOOL and operands[0] == 64) else 1)

    def _attachments(self) -> Iterator[Varying]:
        for variable, (_, type_id) in self.variables.items():
            if (first := self.decorations[variable].get(_ATTACHMENT)) is not None:
                image, count = self._element(type_id)
                for index in range(first, first + count):
                    if index >= _LOCATIONS:
                        raise InputError(f"capture makes pipelines with at most {_LOCATIONS} input attachments")
                    yield from self._slots(self.types[image][1][0], index, 0)

    def _descriptors(self, interface: Sequence[int]) -> tuple[Descriptor, ...]:
        """Variables may share a binding. Then one that the entry point lists decides its type."""
        found: dict[tuple[int, int], Descriptor] = {}
        for variable, (storage, type_id) in sorted(self.variables.items(), key=lambda item: item[0] in interface):
            decorations = self.decorations[variable]
            if _BINDING not in decorations:
                continue
            type_id, count = self._element(type_id)
            place = decorations.get(_SET, 0), decorations[_BINDING]
            kind = self._descriptor_type(storage, type_id)
            if other := found.get(place):
                count = max(count, other.count)
                if {kind, other.type} <= {"SAMPLER", "SAMPLED_IMAGE", "COMBINED_IMAGE_SAMPLER"} and kind != other.type:
                    kind = "COMBINED_IMAGE_SAMPLER"
            found[place] = Descriptor(*place, kind, count)
        return tuple(sorted(found.values()))

    def _descriptor_type(self, storage: int, type_id: int) -> str:
        opcode, operands = self.types[type_id]
        if opcode == _Op.STRUCT:
            is_storage = storage == _STORAGE_BUFFER or _BUFFER_BLOCK in self.decorations[type_id]
            return "STORAGE_BUFFER" if is_storage else "UNIFORM_BUFFER"
        if opcode == _Op.SAMPLED_IMAGE and self.types[operands[0]][1][1] == _DIM_BUFFER:
            return "UNIFORM_TEXEL_BUFFER"
        if opcode != _Op.IMAGE:
            return _OPAQUE[_Op(opcode)]
        dimension, is_sampled = operands[1], operands[5] == 1
        if dimension == _DIM_SUBPASS:
            return "INPUT_ATTACHMENT"
        if dimension == _DIM_BUFFER:
            return "UNIFORM_TEXEL_BUFFER" if is_sampled else "STORAGE_TEXEL_BUFFER"
        return "SAMPLED_IMAGE" if is_sampled else "STORAGE_IMAGE"

    def _interface(self, interface: Sequence[int], stage: Stage, wanted: int) -> tuple[Varying, ...]:
        slots: set[Varying] = set()
        for variable in interface:
            storage, type_id = self.variables[variable]
            decorations = self.decorations[variable]
            if storage == wanted and _BUILT_IN not in decorations:
                # A block has these on its members.
                marks = {*decorations, *self.decorations[self._element(type_id)[0], 0]}
                if _PER_VERTEX in marks or ((stage, wanted) in _ARRAYED and _PATCH not in marks):
                    type_id = self.types[type_id][1][0]
                place = decorations.get(_LOCATION, 0), decorations.get(_COMPONENT, 0)
                slots.update(
                    replace(
                        slot, rate="patch" if _PATCH in marks else "primitive" if _PER_PRIMITIVE in marks else "vertex"
                    )
                    for slot in islice(self._slots(type_id, *place), _LOCATIONS + 1)
                )
        if any(slot.location >= _LOCATIONS for slot in slots):
            raise InputError(f"a stage has {_LOCATIONS} locations for its inputs, and as many for its outputs")
        return tuple(sorted(slots))

    def _slots(self, type_id: int, location: int, component: int) -> Iterator[Varying]:
        opcode, operands = self.types[type_id]
        if opcode in (_Op.ARRAY, _Op.MATRIX):
            length = self.constants.get(operands[1], 1) if opcode == _Op.ARRAY else operands[1]
            members = [(operands[0], {_COMPONENT: component})] * min(length, _LOCATIONS + 1)
        elif opcode == _Op.STRUCT:
            members = [(member, self.decorations[type_id, index]) for index, member in enumerate(operands)]
        else:
            count = operands[1] if opcode == _Op.VECTOR else 1
            opcode, operands = self.types[operands[0]] if opcode == _Op.VECTOR else (opcode, operands)
            bits, room = operands[0], 2 if operands[0] == 64 else 4
            for first in range(0, count, room):
                yield Varying(
                    location + first // room,
                    component,
                    "float" if opcode == _Op.FLOAT else "int" if operands[1] else "uint",
                    bits,
                    min(room, count - first),
                )
            return
        for member, decorations in members:
            if _BUILT_IN not in decorations:
                for slot in self._slots(member, decorations.get(_LOCATION, location), decorations.get(_COMPONENT, 0)):
                    location = slot.location + 1
                    yield slot
