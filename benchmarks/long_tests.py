"""The tests, with all the examples that CI has no time for. Arguments go to pytest.

python benchmarks/long_tests.py [tests/emu]
"""

import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    command, environment = [sys.executable, "-m", "pytest", *sys.argv[1:]], os.environ | {"WAVECHECK_LONG_TESTS": "1"}
    raise SystemExit(subprocess.call(command, cwd=Path(__file__).parents[1], env=environment))
