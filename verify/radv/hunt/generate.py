"""Random shaders. They are small, and each keeps to a few types and kinds of operation, so that these combine."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from random import Random
from typing import Literal, TypeVar

from verify.radv.driver.request import Stage
from verify.radv.hunt.tree import STORE, Define, Expression, Name, Nest, Operation, ShaderTree, Statement, Use, parts
from verify.radv.hunt.vocabulary import GROUPS, LOWERED_GROUPS, NEEDS, STEPS, THEMES, Production, constants

_Choice = TypeVar("_Choice")
_UNIFORM_TYPES = ("float", "int", "uint")
_CONTROL_CHOICES = (
    {"SignedZeroInfNanPreserve": 0.55},
    {"DenormPreserve": 0.25, "DenormFlushToZero": 0.2},
    {"RoundingModeRTE": 0.1, "RoundingModeRTZ": 0.15},
)
"""At most one of each row, with its chance."""
_LOOP = "for (uint n = 0u, end = uint({0}) & 7u; n < end; n++)"
_KILLS = ("if ({0}) discard;", "if ({0}) demote;")


_STYLES = {"plain": 5, "divergent": 3, "swaps": 2, "pressure": 0.3}
"""Reductions among branches, a loop that moves its variables round, and one with more of them than registers."""


@dataclass(frozen=True, slots=True)
class Aim:
    is_wide: bool = False
    """Whether to press on the passes above and below the optimiser too."""
    favour: Mapping[str, float] = field(default_factory=dict)
    """A factor for the chance of each ingredient."""


def generate(seed: str, features: Set[str], aim: Aim | None = None) -> tuple[ShaderTree, frozenset[str]]:
    """A shader and its ingredients. They are the same for the same seed and aim, on any device with these features."""
    generator = _Generator(Random(seed), features, aim or Aim())
    return generator.tree(), frozenset(generator.ingredients)


class _Generator:
    def __init__(self, random: Random, features: Set[str], aim: Aim) -> None:
        self.random, self.favour, self.ingredients = random, aim.favour, set[str]()
        themes = [theme for theme in THEMES if all(NEEDS[name] in features for name in theme if name in NEEDS)]
        self.types = self._draw({theme: THEMES[theme] for theme in themes})
        self.style = self._draw(_STYLES) if aim.is_wide else "plain"
        self.groups = GROUPS | LOWERED_GROUPS if aim.is_wide else GROUPS
        self.stage: Stage = "frag" if self._chance(0.15) else "comp"
        groups = {group for group, (_, chance) in self.groups.items() if self._chance(chance)}
        groups |= {"reductions"} if self.style == "divergent" else set()
        groups -= {"derivatives"} if self.stage == "comp" else set()
        self.steps: dict[str, dict[str, list[Production]]] = defaultdict(lambda: defaultdict(list))
        for step in STEPS:
            if step.group in groups and {step.result, *step.arguments} <= {"bool", *self.types}:
                self.steps[step.result][step.group].append(step)
        self.uniformity = random.choice((0.0, 0.0, 0.15, 0.15, 0.3, 0.95))
        self.precision = random.choice((0.0, 0.3, 0.7)) * any(name.startswith(("f", "d")) for name in self.types)
        self.flow = 0.4 if self.style == "divergent" else random.choice((0.0, 0.0, 0.0, 0.2))
        self.visible: list[Name] = []
        self.unread: list[Name] = []
        self.count = 0

    def _chance(self, chance: float) -> bool:
        return self.random.random() < chance

    def _draw(self, weights: Mapping[_Choice, float]) -> _Choice:
        favoured = [weight * self.favour.get(str(choice), 1) for choice, weight in weights.items()]
        [choice] = self.random.choices(list(weights), favoured)
        self.ingredients.add(str(choice))
        return choice

    def _carousel(self, count: int) -> tuple[Statement, ...]:
        """Variables of mixed sizes that change places in a loop, which makes cycles of copies."""
        random, names = self.random, [Name(self.random.choice(self.types), "local", n) for n in range(count)]
        origins: tuple[Literal["lane", "uniform"], ...] = ("lane", "uniform")
        is_scalar = (name.type in _UNIFORM_TYPES and self._chance(self.uniformity) for name in names[:24])
        firsts = [Name(x.type, origins[next(is_scalar, False)], x.number) for x in names]
        self.visible, self.count, loop = list(names), count, list[Statement]()
        for kind in self.types:
            if len(alike := [name for name in names if name.type == kind]) > 1:
                ring, spare = random.sample(alike, len(alike)), Name(kind, "local", self.count)
                self.count += 1
                moves = (Use("{name} = {0};", *pair) for pair in zip((*ring[1:], spare), ring, strict=True))
                turn: tuple[Statement, ...] = (Define(spare, ring[0]), *moves)
                loop += [Nest("if ({0})", self._expression("bool", 1), turn)] if self._chance(0.4) else turn
            loop += self._body(random.randint(0, 2), 1, True)
        starts, ends = map(Define, names, firsts), (Use(STORE, name) for name in names)
        return *starts, Nest(_LOOP, self._input("uint"), tuple(loop)), *ends

    def tree(self) -> ShaderTree:
        counts = {"swaps": (3, 10), "pressure": (50, 80)}.get(self.style)
        body = self._carousel(self.random.randint(*counts)) if counts else self._body(self.random.randint(6, 12), 0)
        if self.stage == "frag":
            color = self._leaf(self.types[0])
            body += (Use("color = vec4({0}" + ", 0.0, 1.0" * ("vec2" in color.type) + ");", color),)
        return ShaderTree(self.stage, self._controls(), body, 1024 if self.style == "pressure" else 64)

    def _controls(self) -> tuple[tuple[str, int], ...]:
        """f16 and f64 share their mode bits, so no theme has both. glslang keeps each control for one width."""
        widths = {"float": 32, "float16_t": 16, "double": 64}
        controls: dict[str, int] = {}
        for bits in (widths[name] for name in self.types if name in widths):
            for row in _CONTROL_CHOICES:
                [control] = self.random.choices([*row, ""], [*row.values(), 1 - sum(row.values())])
                if control and (control not in controls or self._chance(0.5)):
                    controls[control] = bits
        return tuple(controls.items())

    def _body(self, length: int, depth: int, is_loop: bool = False) -> tuple[Statement, ...]:
        """What it computes and does not read again, it stores or hands to an outer variable."""
        outer = list(self.visible)
        body = [self._statement(depth, is_loop) for _ in range(length)]
        for name in self.visible[len(outer) :]:
            if name in self.unread or self._chance(0.1):
                homes = [other for other in outer if other.type == name.type]
                if homes and self._chance(0.8):
                    self.unread.append(home := self.random.choice(homes))
                    body.append(Use("{name} = {0};", name, home))
                else:
                    body.append(Use(STORE, Operation("uint", "uint({0})", (name,)) if name.type == "bool" else name))
        self.visible = outer
        return tuple(body)

    def _statement(self, depth: int, is_loop: bool) -> Statement:
        random = self.random
        if self.stage == "frag" and self._chance(0.07):
            return Use(random.choice(_KILLS), self._expression("bool", 1))
        if is_loop and self._chance(0.2):
            return Use(random.choice(("if ({0}) break;", "if ({0}) continue;")), self._expression("bool", 1))
        if self.visible and depth < 2 and self._chance(self.flow / (1 + depth)):
            if self._chance(0.35):
                return Nest(_LOOP, self._input("uint"), self._body(random.randint(1, 3), depth + 1, True))
            condition = self._expression("bool", 1)
            sides = (self._body(random.randint(least, 2), depth + 1, is_loop) for least in (1, 0))
            return Nest("if ({0})", condition, *sides)
        kind = "bool" if "select" in self.steps[self.types[0]] and self._chance(0.1) else random.choice(self.types)
        value = self._expression(kind, random.choice((1, 1, 2, 2, 3)))
        name = Name(kind, "local", self.count)
        self.count += 1
        self.visible.append(name)
        self.unread.append(name)
        return Define(name, value, self._chance(self.precision))

    def _expression(self, kind: str, depth: int) -> Expression:
        groups = self.steps[kind]
        if not groups or (depth <= 0 and kind != "bool"):
            return self._leaf(kind)
        if depth <= 0 and (flags := [name for name in self.visible if name.type == kind]) and self._chance(0.7):
            return self._read(self.random.choice(flags))
        group = self._draw({group: self.groups[group][0] for group in groups})
        steps = groups[group]
        if depth <= 0:
            steps = [step for step in groups["compare"] if "bool" not in step.arguments]
        if not steps:
            return self._leaf(kind)
        step = self._draw(Counter(steps)) if self.favour else self.random.choice(steps)
        self.ingredients.add(str(step))
        arguments = [self._expression(name, depth - self.random.choice((1, 1, 2))) for name in step.arguments]
        # One constant is enough: the front end folds an operation that has nothing else.
        for index in range(1, len(arguments)):
            if arguments[index].type != "bool" and self._chance(0.35):
                replaced = self.random.choice((index, index, index - 1)) if index == 1 else index
                self.unread += (n for n in parts(arguments[replaced]) if isinstance(n, Name) and n.origin == "local")
                name = arguments[replaced].type
                arguments[replaced] = Operation(name, self.random.choice(constants(name)))
        return Operation(kind, step.template, tuple(arguments))

    def _read(self, name: Name) -> Name:
        self.unread = [other for other in self.unread if other != name]
        return name

    def _leaf(self, kind: str) -> Expression:
        names = [name for name in self.visible if name.type == kind]
        if (fresh := [name for name in names if name in self.unread]) and self._chance(0.7):
            return self._read(fresh[-1])
        if names and self._chance(0.15):
            return self._read(self.random.choice(names))
        return self._input(kind)

    def _input(self, kind: str) -> Expression:
        number = self.random.randrange(3)
        if kind == "bool":
            return Operation(kind, "({0} != 0u)", (self._input("uint"),))
        if self._chance(self.uniformity):
            if kind in _UNIFORM_TYPES:
                return Name(kind, "uniform", number)
            word = "float" if kind.startswith(("f", "d")) else "uint"
            return Operation(kind, f"{kind}({{0}})", (Name(word, "uniform", number),))
        if self.stage == "frag" and kind == "float" and number < 2:
            return Operation(kind, f"varying0.{'xy'[number]}")
        return Name(kind, "lane", number)
