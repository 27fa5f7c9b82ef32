"""Time `wavecheck check` with one worker, with two, and again from its store. Use a quiet machine with two cores.

Arguments go to the command. Without any, it checks a generated log.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from log_memory import shader

SHADERS = 60


def timed(*arguments: str) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "verify", "check", *arguments], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout.splitlines()[-1]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        log, store = Path(folder, "log"), f"--store={folder}/store"
        if not sys.argv[1:]:
            log.write_text("".join(map(shader, range(SHADERS))))
        inputs = sys.argv[1:] or [str(log), "--target", "navi21"]
        runs = {"one worker": ["-j1"], "two workers": ["-j2", store], "rerun": ["-j2", store]}
        previous = None
        for name, options in runs.items():
            seconds, totals = timed(*inputs, *options)
            ratio = f", {previous / seconds:.2f} times as fast as the above" if previous else ""
            print(f"{name}: {seconds:.1f} s{ratio}; {totals}", flush=True)
            previous = seconds
    print(f"the largest process took {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
