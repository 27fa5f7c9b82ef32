"""Why a result is undecided, and what a user can do about it. The obligation's detail has the particulars."""

from enum import StrEnum
from typing import Self

_SAVE = "the pair, which `--save-failing DIR` writes"


class Cause(StrEnum):
    """Each has its name in reports, what it means, and the next step."""

    meaning: str
    next_step: str

    def __new__(cls, name: str, meaning: str, next_step: str) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.meaning, member.next_step = name, meaning, next_step
        return member

    NO_MODEL = (
        "no-model",
        "The verdict depends on an instruction, or a form of one, that wavecheck does not model.",
        f"Take that instruction out of the shader to check the rest, and report it to wavecheck with {_SAVE}.",
    )
    NO_PROOF_MODEL = (
        "no-proof-model",
        "The interpreter runs the pair, but the prover does not model a part of it.",
        f"Use `--method test` to test it without a proof, and report it to wavecheck with {_SAVE}.",
    )
    ILLEGAL = (
        "illegal",
        "A side uses an opcode that the target lacks, or breaks a rule of the hardware or of ACO's IR.",
        "Check that `--target` is right. If it is, correct that line or report the compiler that emitted it. "
        "`wavecheck lint` lists what cannot be encoded.",
    )
    NO_TRANSLATION = (
        "no-translation",
        "A part of the NIR or of the machine code could not be read or followed.",
        "Use `--span ir` to check the passes on ACO's IR, and report that line to wavecheck.",
    )
    NO_RULE_MODEL = (
        "no-rule-model",
        "A NIR rule has an opcode, or needs a condition, that wavecheck does not model.",
        "Prove a copy of the rule that spells it out with other opcodes or constants, and report it to wavecheck.",
    )
    UNSETTLED_RULE = (
        "unsettled-rule",
        "The machine code may miss a wait or a hazard, on which the sources differ or the log says too little.",
        "Read the two lines named. If today's ACO would put a wait or an `s_nop` between them, report the compiler.",
    )
    MISSING_SETTING = (
        "missing-setting",
        "The sides differ under a default for something that the log does not state.",
        "Give the true float mode with `--mode`. For full waves, save the pair with `--save-failing DIR` and add "
        "`.launch full` to it.",
    )
    REORDERED = (
        "reordered",
        "A barrier has changed, or a side effect has crossed one. Only another wave could see it, so no test does.",
        "Compare the storage and semantics of the barriers and accesses on both sides. If an order that `before` asks "
        "for is lost, report the compiler.",
    )
    LOCAL_DIFFERENCE = (
        "local-difference",
        "Two values differ for some operands, but no input was found that carries the difference to an output.",
        "Read the two lines: the rewrite is wrong unless the program never gives them such operands. Another `--seed` "
        "or a higher `--timeout` may find an input.",
    )
    SUSPECT = (
        "suspect",
        "An output differs, and a liberty, an undefined value or an approximation may account for it.",
        "Raise `--timeout`, or cut the pair down to the instructions that feed that output. `--strict` shows a "
        "counterexample if only a liberty could excuse the difference.",
    )
    APPROXIMATION = (
        "approximation",
        "The rewrite changes a transcendental or a float dot product, whose exact bits are not known.",
        "Judge it by the precision that the API asks for. `wavecheck run` shows both sides' values for an input.",
    )
    ENDLESS_LOOP = (
        "endless-loop",
        "The tests were cut off in a loop.",
        "Check the exit condition of the loop. If it is only long, check the pair with a lower trip count.",
    )
    NOT_REACHED = (
        "not-reached",
        "No input was found that reaches an output and meets the assumptions of `before`.",
        "Check that the branch conditions and the `(nuw)`, `(is16bit)` and `(is24bit)` flags of `before` can all hold. "
        "If they can, try another `--seed` or a higher `--timeout`.",
    )
    NOTHING_COMPARED = (
        "nothing-compared",
        "The pair has no output that any input defines.",
        "Name the values to compare with `p_unit_test`, and check that `before` defines them and that its `(nuw)`, "
        "`(is16bit)` and `(is24bit)` flags can hold.",
    )
    NO_CASES = (
        "no-cases",
        "Nothing matches the rule and meets its conditions.",
        "Look for guards that contradict each other, or widen `--target`, `--wave` and `--mode`.",
    )
    INEXACT = (
        "inexact",
        "A NIR rule is marked inexact, so it is compared only over the reals.",
        "Judge it by the precision that the API asks for. Without its mark, it is proved or refuted bit for bit.",
    )
    CERTIFICATE = (
        "certificate",
        "`--proof` named no certificate that the kernel accepts for this pair.",
        "Leave out `--proof` to search for a new one, and add `--save-proof DIR` to keep it.",
    )
    UNCONFIRMED = (
        "unconfirmed",
        "The search or a solver found a difference that running both sides does not show.",
        f"Try another `--seed` or `--solver`, and report it to wavecheck with {_SAVE}.",
    )
    NO_MATCH = (
        "no-match",
        "The prover could not match a value, a loop or a side effect of one side with the other's.",
        "Compare the lines named, or check that rewrite alone as a short pair. If it is right, report it to wavecheck "
        "with the pair, which `--require-proof --save-failing DIR` writes.",
    )
    SOLVER_LIMIT = (
        "solver-limit",
        "A solver ran out of time or memory.",
        "Raise `--timeout` or `--memory`. If the inputs have 32 bits or fewer in all, `--exhaustive` tries them all.",
    )
    TIME_LIMIT = (
        "time-limit",
        "The time for the pair ran out.",
        "Raise `--time-limit`, and `--timeout` too if no test finished. In a log, `--only NAME` checks one shader.",
    )
    NOT_ASKED = ("not-asked", "No proof was asked for.", "Leave out `--method test` to look for a proof.")
