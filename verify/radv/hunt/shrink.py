"""Make a shader smaller, one edit at a time, for as long as it shows the same thing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from verify.radv.hunt.tree import (
    STORE,
    Define,
    Expression,
    Name,
    Nest,
    Operation,
    ShaderTree,
    Statement,
    Use,
    parts,
    statements,
    to_glsl,
)

Body = tuple[Statement, ...]


def shrink(tree: ShaderTree, still_fails: Callable[[ShaderTree], bool], most_tries: int) -> ShaderTree:
    """It ends when no single edit keeps the failure, or when the tries are spent."""
    tried = {to_glsl(tree)}
    start = 0
    while True:
        # Edits that have just failed would mostly fail again, so they wait until the others have had their turn.
        for position, edited in islice(enumerate(_edits(tree)), start, None):
            smaller = replace(edited, body=_tidied(edited.body))
            if not smaller.body or size(smaller) >= size(tree) or (text := to_glsl(smaller)) in tried:
                continue
            if len(tried) > most_tries:
                return tree
            tried.add(text)
            if still_fails(smaller):
                tree, start = smaller, position
                break
        else:
            if not start:
                return tree
            start = 0


def size(tree: ShaderTree) -> int:
    every = list(statements(tree.body))
    operations = sum(2 + isinstance(part, Operation) for statement in every for part in parts(statement.value))
    extras = sum(s.is_precise if isinstance(s, Define) else isinstance(s, Nest) or s.template != STORE for s in every)
    return operations + len(every) + extras + len(tree.controls) + (tree.stage != "comp") + (tree.threads != 64)


def _edits(tree: ShaderTree) -> Iterator[ShaderTree]:
    """The boldest first."""
    for statement in statements(tree.body):
        if isinstance(statement, Define):
            yield replace(tree, body=(*tree.body[: _index(tree.body, statement) + 1], _stored(statement.name)))
    for edit in (_without, _simplified):
        yield from (replace(tree, body=body) for body in _anywhere(tree.body, edit))
    for control in tree.controls:
        yield replace(tree, controls=tuple(other for other in tree.controls if other != control))
    # A part of an expression may be what matters, whatever its type.
    for index, statement in enumerate(tree.body):
        for part in parts(statement.value):
            if isinstance(part, Operation) and part.arguments:
                yield replace(tree, body=(*tree.body[:index], _stored(part)))
    yield replace(tree, stage="comp")
    yield replace(tree, threads=64)


def _index(body: Body, wanted: Statement) -> int:
    return next(index for index, statement in enumerate(body) if wanted in statements((statement,)))


def _anywhere(body: Body, edit: Callable[[Statement], Iterator[Body]]) -> Iterator[Body]:
    for index, statement in reversed(list(enumerate(body))):
        replacements = list(edit(statement))
        if isinstance(statement, Nest):
            replacements += ((replace(statement, body=inner),) for inner in _anywhere(statement.body, edit))
            replacements += ((replace(statement, otherwise=inner),) for inner in _anywhere(statement.otherwise, edit))
        yield from ((*body[:index], *new, *body[index + 1 :]) for new in replacements)


def _without(statement: Statement) -> Iterator[Body]:
    yield ()
    if isinstance(statement, Nest):
        yield from (statement.body, statement.otherwise)
    elif isinstance(statement, Define):
        yield (replace(statement, is_precise=False),)
    else:
        yield (_stored(statement.value),)


def _simplified(statement: Statement) -> Iterator[Body]:
    return ((replace(statement, value=value),) for value in _simpler(statement.value))


def _simpler(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Name):
        return
    yield from (part for part in islice(parts(expression), 1, None) if part.type == expression.type)
    yield _stand_in(expression.type, len(list(parts(expression))))
    for index, argument in enumerate(expression.arguments):
        for simpler in _simpler(argument):
            arguments = (*expression.arguments[:index], simpler, *expression.arguments[index + 1 :])
            yield replace(expression, arguments=arguments)


def _stand_in(kind: str, number: int) -> Expression:
    if kind == "bool":
        return Operation(kind, "({0} != 0u)", (_stand_in("uint", number),))
    return Name(kind, "lane", 3 + number)


def _stored(value: Expression) -> Use:
    return Use(STORE, Operation("uint", "uint({0})", (value,)) if value.type == "bool" else value)


def _tidied(body: Body) -> Body:
    body = _closed(body, frozenset())
    while (smaller := _live(body, {part for s in statements(body) for part in parts(s.value)})) != body:
        body = _closed(smaller, frozenset())
    return body


def _closed(body: Body, defined: frozenset[Name]) -> Body:
    """With an input for each variable that has lost its definition."""

    def closed(value: Expression) -> Expression:
        if isinstance(value, Operation):
            return replace(value, arguments=tuple(map(closed, value.arguments)))
        return _stand_in(value.type, value.number) if value.origin == "local" and value not in defined else value

    kept: list[Statement] = []
    for statement in body:
        statement = replace(statement, value=closed(statement.value))
        if isinstance(statement, Nest):
            statement = replace(
                statement, body=_closed(statement.body, defined), otherwise=_closed(statement.otherwise, defined)
            )
        elif isinstance(statement, Define):
            defined |= {statement.name}
        elif statement.name and statement.name not in defined:
            statement = _stored(statement.value)
        kept.append(statement)
    return tuple(kept)


def _live(body: Body, read: set[Expression]) -> Body:
    kept: list[Statement] = []
    for statement in body:
        if isinstance(statement, Nest):
            inner = replace(statement, body=_live(statement.body, read), otherwise=_live(statement.otherwise, read))
            kept += [inner] * bool(inner.body or inner.otherwise)
        elif not statement.name or statement.name in read:
            kept.append(statement)
    return tuple(kept)
