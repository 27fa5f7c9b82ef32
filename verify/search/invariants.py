"""Guess the invariant of each loop, and guess better after a walk that shows a guess to be wrong or weak."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, takewhile

from ir.aco.flow import Flow, is_phi
from ir.aco.interface import is_exec
from ir.aco.program import Instruction, Source, Undef
from verify.kernel.certificate import Invariant, Relation
from verify.kernel.helpers import DISCARDS
from verify.kernel.loops import Iteration
from verify.kernel.masks import ALL, NONE
from verify.kernel.state import Place, offset_of
from verify.kernel.values import Value
from verify.search.matching import Matcher, live_names

_STAYS, _LIVES = 0, 1
"""The conditions that a lane has not left the loop, and that it has not been discarded in it."""
_MOST_GUESSES = 8
Part = tuple[tuple[Place, ...], int, int]
"""Places, an offset and a size."""


def _part(relation: Relation) -> Part:
    return relation.places, relation.offset, relation.size


class Invariants:
    """Outlives the walks of a pair."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.has_learnt = False
        self._failures: Counter[tuple[int, Part | None]] = Counter()
        self._better: dict[tuple[int, Part], list[Relation]] = {}
        self._after: dict[int, tuple[Iteration, Invariant]] = {}
        self._of_phi: dict[tuple[int, str | None], list[Relation]] = {}
        booleans = (
            {t.name for x in p.instructions() if x.opcode == "p_boolean_phi" for t in x.writes()}
            for p in source.programs
        )
        self._booleans, theirs = booleans
        self._lowers_booleans = bool(self._booleans) and not theirs
        self._has_partial = self._relates_partial = False

    def strengthen(self) -> None:
        """After a walk that failed, say more of the registers that a loop writes only in part."""
        if self._has_partial and not (self._relates_partial or self.has_learnt):
            self._relates_partial = self.has_learnt = True

    def _parts(self, loop: Iteration, phi: Instruction) -> Iterator[Part]:
        """A lane mask is one part. Anything else has one for each dword."""
        temp = loop.walk.control.phis.home(phi)
        places, start, size = tuple(loop.state.places(temp)), offset_of(temp), temp.reg_class.size
        if not temp.reg_class.is_vgpr and 8 * size == loop.graph.wave:
            yield places, 0, size
            return
        for index, place in enumerate(places):
            low, high = max(start - 4 * index, 0), min(start + size - 4 * index, 4)
            yield (place,), low, high - low

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self.source.before)

    def _model(self, loop: Iteration) -> tuple[Flow, range]:
        """Machine code has no phis and no logical edges, but keeps its values where the program above it does."""
        bodies = list(self._flow.loops.values()) if loop.walk.is_machine_code else []
        return (self._flow, bodies[loop.number - 1]) if loop.number <= len(bodies) else (loop.flow, loop.body)

    def _new_masks(self, loop: Iteration, taken: list[Relation]) -> Iterator[Part]:
        """Lowering may move the saving of exec from a loop's header to its predecessors."""
        state, size, seen = loop.state, loop.graph.wave // 8, {place for r in taken for place in r.places}
        for x in loop.instructions:
            for temp in x.reads():
                places = tuple(state.places(temp))
                is_mask = not temp.reg_class.is_vgpr and temp.reg_class.size == size and not is_exec(temp)
                is_carried = is_mask and seen.isdisjoint(places) and loop.written.keys() >= {*places}
                if is_carried and any(map(is_exec, (*x.reads(), *x.writes()))):
                    seen.update(places)
                    yield places, 0, size
            seen.update(place for temp in x.writes() for place in state.places(temp))

    def _other_parts(self, loop: Iteration, taken: list[Relation]) -> Iterator[tuple[Part, bool]]:
        """Of the places that no phi holds, each with whether the loop has a definition for it."""
        state, covered = (
            loop.state,
            {
                (p, at % 4)
                for r in taken
                for i, p in enumerate(r.places)
                for at in range(r.offset, r.offset + r.size)
                if at // 4 == i
            },
        )
        flow, body = self._model(loop)
        instructions = [x for index in body for x in flow.nodes[index].instructions()]
        defined: defaultdict[Place, set[tuple[int, int]]] = defaultdict(set)
        for temp in (temp for x in instructions for temp in x.writes() if state.allocated or not temp.name):
            start = offset_of(temp)
            for index, place in enumerate(state.places(temp)):
                defined[place].add((max(start - 4 * index, 0), min(start + temp.reg_class.size - 4 * index, 4)))
        own = {temp.name for x in instructions for temp in x.writes()}
        read = (temp for x in instructions if not is_phi(x) for temp in x.reads() if temp.name and temp.name not in own)
        # On its way out of the loop, a lane or the wave may overwrite what only the loop needs.
        needed = {
            (place, at % 4)
            for temp in read
            for at in range(offset_of(temp), offset_of(temp) + temp.reg_class.size)
            for place in [state.places(temp)[at // 4]]
        }
        # What an instruction or a phi leaves as it was, in some lanes or waves, may be the same on both sides.
        partial = {
            place
            for x in (instructions if loop.walk.span == "asm" else ())
            if x.masks or (is_phi(x) and any(isinstance(operand.source, Undef) for operand in x.operands))
            for temp in x.writes()
            for place in state.places(temp)
        }
        self._has_partial |= bool(partial)
        partial = partial if self._relates_partial else set()
        for place in loop.written:
            is_slot = not isinstance(place, int) and place[0].startswith((" slot", " spill"))
            if is_slot or (isinstance(place, int) and place not in state.exec_places):
                spans = defined.get(place) or {(0, 4)}
                edges = (at for at in (1, 2, 3) if ((place, at) in needed) != ((place, at - 1) in needed))
                for low, high in pairwise(sorted({0, 4, *edges, *(edge for span in spans for edge in span)})):
                    is_defined = any(a <= low < b for a, b in spans) and (place, low) not in needed
                    # In the compiler's output, a register that a loop changes and carries has a phi.
                    if (place, low) not in covered and (
                        is_slot or not is_defined or not loop.walk.is_logged or place in partial
                    ):
                        yield ((place,), low, high - low), is_defined

    def _choose(self, loop: Iteration, part: Part, guesses: list[Relation]) -> Relation:
        guesses = self._better.get((loop.number, part), []) + guesses
        return guesses[min(self._failures[loop.number, part], len(guesses) - 1)]

    def of_after(self, loop: Iteration) -> Invariant:
        graph, state, (flow, body) = loop.graph, loop.state, self._model(loop)
        header = body.start
        lives = (_LIVES,) * any(x.opcode.startswith(("p_exit_early", *DISCARDS)) for x in loop.instructions)
        parts = flow.is_left_lane_by_lane(header)
        relations: list[Relation] = []

        def plain(part: Part, by_lane: bool) -> Relation:
            return Relation(*part, by_lane, "variable", (len(relations),))

        def shrinking(part: Part, *options: tuple[int, ...]) -> list[Relation]:
            return [Relation(*part, False, "shrinks" if names else "kept", names) for names in dict.fromkeys(options)]

        staying = [(_STAYS, *lives), (_STAYS,), lives, ()] if parts else [lives, (), (_STAYS, *lives), (_STAYS,)]
        top = list(flow.nodes[header].instructions())
        top = top[: next((i for i, x in enumerate(top) if x.opcode == "p_logical_start"), 0)]
        restored = [x.operands[0].name for x in top if x.opcode == "p_parallelcopy" and any(map(is_exec, x.writes()))]
        active: Relation | None = None
        for phi in takewhile(is_phi, flow.nodes[header].instructions()):
            temp, own = (
                phi.definitions[0].temp,
                self._of_phi.setdefault((loop.number, phi.definitions[0].temp.name), []),
            )
            own.clear()
            for part in (part for part in self._parts(loop, phi) if loop.written.keys() >= {*part[0]}):
                guesses = [plain(part, temp.reg_class.is_vgpr and not temp.reg_class.linear)]
                if not temp.reg_class.is_vgpr and 8 * part[2] == graph.wave:
                    entry = loop.read(guesses[0], ALL, state.reach)
                    is_mask = entry.op == "mask" or entry is graph.mask(ALL)
                    if phi.opcode == "p_boolean_phi":
                        guesses = [plain(part, True)]
                    elif is_exec(temp) or temp.name in restored:
                        guesses = shrinking(part, *staying) + guesses
                    elif is_mask and lives and loop.walk.has_masks and temp.name not in self._booleans:
                        guesses = shrinking(part, lives, (), (_STAYS, *lives)) + guesses
                own.append(self._choose(loop, part, guesses))
                relations.append(own[-1])
                active = own[-1] if is_exec(temp) or temp.name in restored else active
        if active is None and state.exec_places[0] in loop.written and not restored:
            part = (state.exec_places, 0, graph.wave // 8)
            active = self._choose(loop, part, [*shrinking(part, *staying), plain(part, False)])
            relations.append(active)
        relations += self._of_lanes(loop)
        for part in self._new_masks(loop, relations) if loop.walk.is_machine_code else ():
            relations.append(self._choose(loop, part, [*shrinking(part, *staying), plain(part, False)]))
        for part, is_defined in self._other_parts(loop, relations):
            by_lane = loop.written[part[0][0]]
            relations.append(
                self._choose(loop, part, [Relation(*part, by_lane, "kept")] * (not is_defined) + [plain(part, by_lane)])
            )
        has_lanes = not self._failures[loop.number, None] and graph.within(state.reach, state.any(state.exec))
        invariant = Invariant(tuple(relations), active.names if active and active.kind == "shrinks" else (), has_lanes)
        self._after[loop.number] = loop, invariant
        return invariant

    def _of_lanes(self, loop: Iteration) -> list[Relation]:
        """For the masks that the walk keeps, and the booleans that lanes take out of the loop."""
        helpers, size, phis = loop.walk.helpers, loop.graph.wave // 8, loop.walk.control.phis
        names = {x.opcode for x in loop.instructions}
        removes = "p_discard_if" in names or ("p_demote_to_helper" in names and not helpers.in_wqm)
        shrinks = {tuple(helpers.exact_places): not names.isdisjoint(DISCARDS), tuple(helpers.present_places): removes}
        relations = [
            Relation(places, 0, size, False, "shrinks" if changes else "kept", (_LIVES,) * changes)
            for places, changes in shrinks.items()
            if places[0] in loop.written
        ]
        leaving = (
            phi
            for node in range(loop.body.stop, len(phis.of))
            for phi in phis.of[node]
            if phi.opcode == "p_boolean_phi"
        )
        homes = (tuple(loop.state.places(phis.home(phi))) for phi in leaving)
        return relations + [Relation(places, 0, size, True, "kept") for places in homes if places[0] in loop.written]

    def learn(self, loop: Iteration) -> None:
        """From a walk through a loop of `after`."""
        graph, number, first = loop.graph, loop.number, dict[object, Relation]()
        for broken in {_part(relation) if relation else None for relation in loop.loop.broken}:
            self._failures[number, broken] += 1
            self.has_learnt |= self._failures[number, broken] < _MOST_GUESSES
        for relation, back in loop.backs.items() if not loop.loop.broken else ():
            part, entry, better = _part(relation), loop.entries[relation], []
            if relation.kind != "variable":
                continue
            variable = loop.loop.variables[relation.names[0]][0]
            key = (entry, back, relation.by_lane, variable.varying)
            is_kept = entry.op in ("flag", "const") and back.op == "flag" and back.param == graph.truth(variable)
            if (
                is_kept
                or back in (variable, entry)
                or (8 * back.size == graph.wave and back.op == "mask" and graph.bits(back) == graph.bits(variable))
            ):
                better = [Relation(*part, relation.by_lane, "kept")]
            elif first.setdefault(key, relation).names != relation.names:
                better = [replace(relation, names=first[key].names)]
            elif self._lowers_booleans and not relation.by_lane and self._is_boolean(loop, relation, entry, back):
                better = [Relation(*part, True, "kept")] * (entry.op == "const") + [replace(relation, by_lane=True)]
            if better and better != self._better.get((number, part)):
                self._better[number, part], self._failures[number, part], self.has_learnt = better, 0, True

    def _is_boolean(self, loop: Iteration, relation: Relation, entry: Value, back: Value) -> bool:
        graph = loop.graph

        def is_mask(value: Value) -> bool:
            return (
                value.op == "mask"
                or value in (graph.mask(ALL), graph.mask(NONE))
                or (value.op == "select" and any(map(is_mask, value.args)))
            )

        names = [name for (number, name), own in self._of_phi.items() if number == loop.number and relation in own]
        if loop.written[relation.places[0]] or 8 * relation.size != graph.wave:
            return False
        return (
            back.op == "mask"
            or entry.op == "mask"
            or bool(self._booleans.intersection(names))
            or (is_mask(entry) and is_mask(back))
        )

    @cached_property
    def _homes(self) -> dict[str | None, tuple[int, Instruction]]:
        return {t.name: (at, x) for at, x in enumerate(self.source.before.instructions()) for t in x.writes()}

    @cached_property
    def _live(self) -> set[str | None]:
        """The temporaries of `before` that an output may depend on."""
        return live_names(self.source.before)

    def _origin(self, name: str | None) -> str | None:
        """The temporary of which this one is a copy."""
        instruction = self._homes[name][1] if name in self._homes else None
        is_copy = (
            instruction
            and (instruction.opcode == "p_parallelcopy" or is_phi(instruction))
            and len(instruction.operands) == 1
        )
        return (
            self._origin(instruction.operands[0].name)
            if instruction and is_copy and instruction.operands[0].name
            else name
        )

    def _is_trivial(self, phi: Instruction) -> bool:
        first, name = phi.operands[0], phi.definitions[0].temp.name
        return all(
            x.source == first.source or (x.name and self._origin(x.name) in (name, self._origin(first.name)))
            for x in phi.operands[1:]
        )

    def of_before(self, loop: Iteration, matcher: Matcher) -> Invariant:
        graph, state, (theirs, invariant) = loop.graph, loop.state, self._after[loop.number]
        relations, unnamed = self._of_lanes(loop), list[tuple[int, Relation]]()
        for phi in loop.walk.control.phis.of[loop.body.start]:
            temp, parts = phi.definitions[0].temp, list(self._parts(loop, phi))
            by_lane = phi.opcode == "p_boolean_phi" or (temp.reg_class.is_vgpr and not temp.reg_class.linear)
            named = self._of_phi.get((loop.number, temp.name), []) if matcher.keeps_names or matcher.registers else []
            if [relation.size for relation in named] == [size for *_, size in parts]:
                relations += (replace(r, places=part[0], offset=part[1]) for r, part in zip(named, parts, strict=True))
            elif self._is_trivial(phi):
                relations += (Relation(*part, by_lane, "kept") for part in parts)
            elif temp.name in self._live or not loop.walk.is_logged:
                rank = self._homes.get(self._origin(phi.operands[-1].name), (0,))[0]
                unnamed += ((rank, Relation(*part, by_lane, "variable", (0,))) for part in parts)

        def rank_of(relation: Relation) -> float:
            computed = matcher.computed.get(theirs.backs.get(relation) or theirs.entries[relation])
            return computed.rank if computed else float("inf")

        variables = sorted((relation for relation in invariant.relations if relation.kind == "variable"), key=rank_of)
        taken = {relation.names for relation in relations if relation.kind == "variable"}
        for _, own in sorted(unnamed, key=lambda ranked: ranked[0]):
            entry = loop.read(own, loop.loop.first_lanes, state.reach)
            resolved, is_vgpr = graph.resolved(entry), loop.written[own.places[0]]
            fitting = [
                r
                for r in variables
                if (r.size, theirs.written[r.places[0]]) == (own.size, is_vgpr) and (r.by_lane or not own.by_lane)
            ]
            alike = [r for r in fitting if theirs.entries[r] is resolved] or [
                r for r in fitting if r.names not in taken and (resolved.is_open or not resolved.size)
            ]
            if other := next((r for r in alike if r.names not in taken), next(iter(alike), None)):
                relations.append(replace(other, places=own.places, offset=own.offset))
                taken.add(other.names)
            else:
                relations.append(replace(own, kind="kept", names=()))
        if state.exec_places[0] in loop.written and all(r.places != state.exec_places for r in relations):
            same = [r for r in invariant.relations if r.places == state.exec_places]
            own = Relation(
                state.exec_places,
                0,
                graph.wave // 8,
                False,
                "shrinks" if invariant.active else "kept",
                invariant.active,
            )
            relations += same if loop.walk.has_masks else [own]
        by_part = {_part(relation): relation for relation in invariant.relations}
        for part, is_defined in self._other_parts(loop, relations):
            other = by_part.get(part)
            if other and other.kind == "variable" and matcher.registers:
                entry = graph.resolved(loop.read(other, loop.loop.first_lanes, state.reach))
                is_slot = not isinstance(part[0][0], int)
                relations += [other] * ((is_defined or is_slot) and (entry is theirs.entries[other] or entry.is_open))
            elif is_defined:
                relations += filter(None, [other])
            else:
                relations.append(Relation(*part, loop.written[part[0][0]], "kept"))
        return Invariant(tuple(relations))
