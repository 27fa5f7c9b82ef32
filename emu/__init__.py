"""What each instruction means, and the numpy wave emulator."""

from emu.interpreter.emulator import Emulator, run
from emu.interpreter.values import Value
from emu.isa.machine import UnsupportedError

__all__ = ["Emulator", "UnsupportedError", "Value", "run"]
