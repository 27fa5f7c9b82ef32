"""Generate a driver's log, check it, and report the peak memory of the command and all its processes together.

Every shader is read, named and paired. With --parse, every one is parsed too. Needs Linux, for /proc.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import ir.logs.sources

LENGTH = 2000
BANNER = "ACO shader stage: SW (CS), HW (COMPUTE_SHADER)\nBB0\n/* logical preds: / linear preds: / kind: uniform, */\n"


def shader(number: int) -> str:
    """As in a real log, most of it is NIR and disassembly."""
    steps = range(3, LENGTH)
    nir = "".join(f"    div 32   %{n} = ixor %{n - 1}, %{n - 2}\n" for n in steps)
    code = "\tv_xor_b32_e32 v0, v0, v1                                    ; 3a000300\n" * LENGTH
    text = f"NIR shader before instruction selection:\nstage: 5\nimpl main {{\n{nir * 2}}}\n\n"
    for title in ("Instruction Selection", "RA"):
        temps = [f"%{n}" + f":v[{n % 3}]" * (title == "RA") for n in range(LENGTH)]
        text += f"After {title}:\n{BANNER}\t v1: %1:v[1] = p_startpgm\n"
        text += f"\t v1: {temps[2]} = v_add_u32 {number + 65:#x}, {temps[1]}\n"
        text += "".join(f"\t v1: {temps[n]} = v_xor_b32 {temps[n - 1]}, {temps[n - 2]}\n" for n in steps)
        text += f"\tp_unit_test 0, {temps[-1]}\n\ts_endpgm\n\n"
    return f"{text}Compute Shader\ndisasm:\nBB0:\n{code}\n"


def resident(pid: int) -> int:
    """In bytes, with all descendants. Shared pages count once for each process."""
    with suppress(OSError):
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return pages * resource.getpagesize() + sum(resident(int(child)) for child in children.split())
    return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--parse", action="store_true", help="lint every shader, rather than check the last")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log, last = Path(folder, "log"), Path(folder, "last")
        with log.open("w") as stream:
            shaders = next(n for n in count(1) if stream.write(shader(n)) and stream.tell() >= options.megabytes * 1e6)
        last.write_text(shader(shaders))
        (pair,) = ir.logs.sources.find_pairs(last, ir.Overrides(["navi21"]))
        job = ["lint"] if options.parse else ["check", "--only", pair.name]
        command = [sys.executable, "-m", "verify", *job, str(log), "--target", "navi21"]
        peak = 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            while child.poll() is None:
                peak = max(peak, resident(child.pid))
                time.sleep(0.1)
        usage, size = resource.getrusage(resource.RUSAGE_CHILDREN), log.stat().st_size
    if child.returncode:
        sys.exit(f"wavecheck exited with {child.returncode}")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{size / 1e6:,.0f} MB, {shaders:,} shaders: {seconds:.0f} s of CPU; peak {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
