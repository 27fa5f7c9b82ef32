"""Why one instruction is not read. Neither error leaves this package: the instruction becomes an unknown one."""


class UnreadableError(Exception):
    """It may well be an instruction, but not one that wavecheck can name with all its fields."""


class ImpossibleError(UnreadableError):
    """It is no instruction on that target."""
