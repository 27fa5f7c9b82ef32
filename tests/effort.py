"""How many examples a test tries. `benchmarks/long_tests.py` asks for the long forms."""

import os


def amount(short, long):
    return long if os.environ.get("WAVECHECK_LONG_TESTS") else short
