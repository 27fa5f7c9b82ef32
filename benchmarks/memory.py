"""Stream a billion lanes through the mixed block, and report the process's peak memory."""

import resource
import sys
import time

from speed import MIXED_BLOCK, inputs_for

import emu
import ir

LANES = 10**9
WAVES_A_BATCH = 1 << 14


def main() -> None:
    emulator = emu.Emulator(ir.parse(MIXED_BLOCK))
    lanes, checksum, start = 0, 0, time.perf_counter()
    while lanes < LANES:
        bits = emulator.run(inputs_for(emulator, WAVES_A_BATCH, "random bits", seed=lanes))["0"].bits
        lanes, checksum = lanes + bits.size, checksum + int(bits.sum())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"{lanes:,} lanes in {time.perf_counter() - start:.0f} s; peak {peak:.0f} MB; checksum {checksum:#x}")


if __name__ == "__main__":
    main()
