"""What each instruction means, and the numpy wave emulator."""

from emu.interpreter.emulator import Emulator, Value, run
from emu.isa.machine import UnsupportedError

__all__ = ["Emulator", "UnsupportedError", "Value", "run"]
