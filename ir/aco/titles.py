"""The lines with which a driver begins each part of its log."""

SELECTED, SPILLED, ALLOCATED = TITLES = ("After Instruction Selection:", "After Spilling:", "After RA:")
NIR = "NIR shader before instruction selection:"
ABORT = "ACO ERROR:"
HEADINGS = (*TITLES, NIR, ABORT)
LOWERED, DISASSEMBLY = "After lowering to hw instructions:", "disasm:"


def opens_log(text: str) -> bool:
    return text.endswith(HEADINGS)
