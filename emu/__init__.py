"""What each instruction means, and the numpy wave emulator."""

from emu.emulator import Emulator, Value, run
from emu.machine import UnsupportedError

__all__ = ["Emulator", "UnsupportedError", "Value", "run"]
