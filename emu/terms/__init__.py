"""Terms: the one language in which every opcode's meaning is written."""

from emu.terms import shortcuts as shortcuts
