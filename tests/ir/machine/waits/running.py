"""Runs of a wave in which only masks are computed, and all else is random, to hold the graph of lanes against."""

import re

from ir.aco.program import EXEC, SCC
from ir.machine.waits.lanes import Lanes, segments
from ir.machine.waits.steps import steps_of

LOGIC = {
    "mov": lambda a, b: a,
    "not": lambda a, b: ~a,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn1": lambda a, b: ~a & b,
    "andn2": lambda a, b: a & ~b,
    "orn1": lambda a, b: ~a | b,
    "orn2": lambda a, b: a | ~b,
    "wqm": lambda a, b: sum(15 << at for at in range(0, 64, 4) if a >> at & 15),
}


class Wave:
    def __init__(self, code, chance):
        self.code, self.chance, self.spills = code, chance, {}
        self.sgprs = [chance.getrandbits(32) for _ in range(256)]
        self.sgprs[EXEC] |= 1

    def noise(self):
        bits = self.chance.getrandbits
        return self.chance.choice((0, -1, bits(64), bits(64), 1 << bits(6)))

    def read(self, number, dwords):
        return sum(self.sgprs[number + at] << 32 * at for at in range(dwords))

    def exec(self):
        return self.read(EXEC, self.code.wave // 32)

    def value(self, operand):
        if not operand.temp:
            return {"0": 0, "-1": -1}.get(str(operand.source), 0x1234)
        return self.read(operand.temp.register.number, operand.temp.reg_class.size // 4)

    def results(self, x):
        if x.opcode.startswith("v_cmp"):
            return [self.noise() & self.exec()] * 2
        if x.opcode.startswith("v_readlane"):
            return [self.spills.get((x.operands[0].temp.register.number, str(x.operands[1].source)), self.noise())]
        if x.opcode.startswith("s_cselect"):
            return [self.value(x.operands[0 if self.sgprs[SCC] & 1 else 1])]
        found = re.fullmatch(r"s_([a-z12]+)(_saveexec|_wrexec)?_b(32|64)", x.opcode)
        if not found or found[1] not in LOGIC:
            return [self.noise() for _ in x.writes()]
        a, b = (*map(self.value, x.operands), 0)[:2]
        result = LOGIC[found[1]](a, b) % (1 << int(found[3]))
        return [b if found[2] == "_saveexec" else result, int(result != 0), result]

    def run(self, x):
        if x.opcode.startswith("v_writelane"):
            self.spills[x.definitions[0].temp.register.number, str(x.operands[1].source)] = self.value(x.operands[0])
        for temp, result in zip(x.writes(), self.results(x), strict=False):
            for at in range(0 if temp.reg_class.is_vgpr else temp.reg_class.size // 4):
                self.sgprs[temp.register.number + at] = result >> 32 * at & 0xFFFFFFFF

    def following(self, index):
        one = self.code.instructions[index]
        if not one.instruction.opcode.startswith("s_cbranch"):
            return next(iter(self.code.successors(index)), None)
        tested = self.value(one.instruction.operands[0]) & (1 if "scc" in one.instruction.opcode else -1)
        return one.target if bool(tested) == one.instruction.opcode.endswith(("nz", "1")) else index + 1


def check_runs(code, chance, count):
    """Each run must be a path of the wave, and of each lane that is tried. Returns the paths that were taken."""
    steps = steps_of(code)
    runs, paths = segments(code, steps), set()
    lanes = Lanes(code, steps, runs)
    for _ in range(count):
        wave, start, path = Wave(code, chance), 0, []
        leading = {node for node in lanes.nodes_at(0) if node.leads}
        own = {lane: set(lanes.nodes_at(0)) for lane in chance.sample(range(code.wave), 3)}
        while start in runs and len(path) < 300:
            path.append(start)
            leading = {node for node in leading if node.indices.start == start}
            assert leading, path
            for lane, nodes in own.items():
                here = [x for x in nodes if x.indices.start == start and x.is_active == wave.exec() >> lane & 1]
                assert here, (lane, path)
                own[lane] = {way for node in here for way in node.ways}
            leading = {way for node in leading for way in node.wave_ways}
            for index in runs[start]:
                wave.run(code.instructions[index].instruction)
            start = wave.following(runs[start][-1])
        paths.add(tuple(path))
    return paths
