"""The primitives in numpy. `verify.smt` holds their other form."""

from emu.kernels import approximate, floating, integer
from emu.kernels.arrays import Kernel

KERNELS: dict[str, Kernel] = {
    **integer.KERNELS,
    **floating.KERNELS,
    "approximate": approximate.approximate,
}
