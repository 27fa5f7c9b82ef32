"""Short listings, and the instructions that ACO's own parser makes of a line."""

from ir.aco.reader import parse
from ir.isa.target import parse_target
from ir.machine.reader import read_machine_code
from ir.text import text_lines


def read(text, chip, wave=64):
    return read_machine_code(list(text_lines(text.strip())), parse_target(chip), wave)


def one(line, chip, wave=64):
    (only,) = read(line, chip, wave).instructions
    return only


def undecoded(line):
    """What the log holds if LLVM cannot decode a word of the line."""
    return "\n".join(f"(invalid instruction) ; {word}" for word in line.partition(" ; ")[2].split())


def aco(text, chip, wave=64):
    (instruction,) = parse(f".target {chip}\n.wave {wave}\n{text}").before.instructions()
    return instruction
