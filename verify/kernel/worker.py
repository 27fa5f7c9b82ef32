"""The process in which solvers run. It reads a JSON request a line, and answers with one.

It imports nothing of wavecheck, so that it starts quickly after being killed.
"""

import fcntl
import json
import os
import sys
import threading

Answer = tuple[str, list[int]]


def ask_z3(text: str, names: list[str], has_floats: bool, expects_model: bool) -> Answer:
    import z3

    # Making a context takes longer than most proofs, but only a fresh one gives the same model every time.
    for context in (z3.main_ctx, z3.Context)[expects_model:]:
        solver = z3.SolverFor("QF_FPBV" if has_floats else "QF_BV", ctx=context())
        solver.from_string(text)
        if (status := str(solver.check())) != "sat":
            return status, []
    model = solver.model()
    values = {symbol.name(): model[symbol] for symbol in model.decls()}
    return status, [values[name].as_long() if name in values else 0 for name in names]


def ask_bitwuzla(text: str, names: list[str], has_floats: bool, expects_model: bool) -> Answer:
    import bitwuzla

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(f"(set-logic {'QF_BVFP' if has_floats else 'QF_BV'})\n{text}", True, False)
    solver = parser.bitwuzla()
    status = str(solver.check_sat())
    if status != "sat":
        return status, []
    return status, [int(solver.get_value(parser.parse_term(name)).value(2), 2) for name in names]


def _limit_memory(mebibytes: int) -> None:
    """Past the limit an allocation fails. Only Linux enforces it."""
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (min(mebibytes << 20, hard if hard >= 0 else 1 << 62), hard))


def _end_with(lifeline: int) -> None:
    """Nothing is ever written to this pipe. It is closed when the parent ends, however it does."""

    def watch() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    if sys.platform == "linux":
        # Bitwuzla lets no other thread run, but SIGIO kills.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    _end_with(int(sys.argv[1]))
    for line in sys.stdin:
        solver, memory, *request = json.loads(line)
        try:
            _limit_memory(memory)
            answer: tuple[str, object] = (ask_z3 if solver == "z3" else ask_bitwuzla)(*request)
        except Exception as error:
            answer = ("error", f"{type(error).__name__}: {error}")
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
