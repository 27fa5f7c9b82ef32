"""Mesa's constant folding, compiled from a checkout: each `const_expr`, in a frame of ours that loads and stores."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest

from ir.nir.opcodes import NIR_OPS
from tests.mesa import mesa_source, nir_opcodes

FLUSH, RTZ = 1, 2
"""The bits of `execution_mode` here. Each holds for all widths."""
_LETTERS = "xyzwefghijklmnop"
_BASES = {"f": "float", "i": "int", "u": "uint", "b": "bool"}
_PRELUDE = f"""
#include "util/half_float.h"
typedef union {{ uint16_t u16; uint32_t u32; uint64_t u64; float f32; double f64; }} nir_const_value;
#define nir_is_denorm_flush_to_zero(mode, bits) ((mode) & {FLUSH})
#define nir_is_rounding_mode_rtz(mode, bits) ((mode) & {RTZ})
#define nir_const_value_as_float(v, n) (n == 16 ? _mesa_half_to_float(v.u16) : n == 32 ? v.f32 : v.f64)
"""
_FRAME = """
static uint64_t stored(double x, unsigned bits, unsigned mode) {
    nir_const_value v = {.u64 = 0};
    if (bits == 16) v.u16 = nir_is_rounding_mode_rtz(mode, 16) ? _mesa_float_to_float16_rtz(x) : _mesa_float_to_half(x);
    else if (bits == 32) v.f32 = x;
    else v.f64 = x;
    if (nir_is_denorm_flush_to_zero(mode, bits)) constant_denorm_flush_to_zero(&v, bits);
    return v.u64;
}
typedef bool fold(const uint64_t *, uint64_t *, unsigned);
void each(fold *f, unsigned mode, int rows, int ins, int outs, const uint64_t *in, uint64_t *out, bool *poison) {
    for (int row = 0; row < rows; row++) poison[row] = f(in + row * ins, out + row * outs, mode);
}
"""


def _declared(type_, bit_size):
    scalar = f"{_BASES[type_.kind]}{type_.bits or bit_size}_t"
    return f"struct {{ {scalar} {', '.join(_LETTERS)}; }}" if type_.size else scalar


def _function(op, bit_size):
    lines, position = [f"const unsigned bit_size = {bit_size or 32};", "bool poison = false;"], 0
    for index, type_ in enumerate(op.inputs):
        bits = type_.bits or bit_size
        load = "-in[{}]" if (type_.kind, bits) == ("i", 1) else "in[{}]"
        if type_.kind == "f":
            load = f"get_float_source((nir_const_value){{{{.u64 = in[{{}}]}}}}, execution_mode, {bits})"
        values = [load.format(position + at) for at in range(type_.size or 1)]
        position += len(values)
        lines.append(f"const {_declared(type_, bit_size)} src{index} = {{{', '.join(values)}}};")
    output, bits = op.output, op.output.bits or bit_size
    places = [f"dst.{letter}" for letter in _LETTERS[: output.size]] or ["dst"]
    body = nir_opcodes()[op.name].render(f"{_BASES[output.kind]}{bits}_t")
    lines += [f"{_declared(output, bit_size)} dst = {{0}};", body if "dst" in body else f"{places[0]} = {body};"]
    store = {"f": f"stored({{}}, {bits}, execution_mode)", "b": "-(int){}"}.get(output.kind, "{}")
    lines += [f"out[{at}] = {store.format(place)} & u_uintN_max({bits});" for at, place in enumerate(places)]
    head = f"bool {op.opcode(bit_size).name}(const uint64_t *in, uint64_t *out, unsigned execution_mode) {{"
    return "\n".join([head, *lines, "return poison; }"])


class Folding:
    def __init__(self, folder):
        source = mesa_source().resolve()
        if not (compiler := shutil.which("cc")):
            pytest.skip("there is no C compiler")
        template = (source / "src/compiler/nir/nir_constant_expressions.py").read_text()
        helpers = re.sub(
            r'#include "nir\w*\.h"', "", template[template.index("#include") : template.index("% for type")]
        )
        ops = [op for op in NIR_OPS.values() if op.name in nir_opcodes()]
        functions = [_function(op, bit_size) for op in ops for bit_size in op.bit_sizes or (0,)]
        units = [source / f"src/util/{name}.c" for name in ("half_float", "softfloat", "double", "float8")]
        (folder / "fold.c").write_text("\n".join([_PRELUDE, helpers, _FRAME, *functions]))
        # With these headers of ours, no more of Mesa is needed, and its conversions use no special instruction.
        (folder / "util").mkdir()
        (folder / "util/u_cpu_detect.h").write_text("#define util_get_cpu_caps() (&(struct { int has_f16c; }){0})")
        (folder / "c99_compat.h").touch()
        (folder / "immintrin.h").write_text("#include <emmintrin.h>")
        flags = "-shared -fPIC -w -fwrapv -ffp-contract=off -D_GNU_SOURCE -DHAVE_ENDIAN_H -DHAVE_PTHREAD"
        flags += " -DHAVE_STRUCT_TIMESPEC -DHAVE___BUILTIN_ADD_OVERFLOW -DHAVE___BUILTIN_SUB_OVERFLOW"
        command = [compiler, *flags.split(), "-I.", f"-I{source}/src", "fold.c", *units, "-o", "fold.so", "-lm"]
        subprocess.run(command, cwd=folder, check=True, timeout=300)
        self._library = ctypes.CDLL(str(folder / "fold.so"))

    def __call__(self, opcode, mode, operands):
        """The bits of each result, and where they are poison."""
        rows = np.ascontiguousarray(np.stack(operands, axis=1), np.uint64)
        results, poison = np.zeros((len(rows), len(opcode.results)), np.uint64), np.zeros(len(rows), np.bool_)
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (rows, results, poison))
        self._library.each(self._library[opcode.name], mode, *rows.shape, len(opcode.results), *pointers)
        return list(results.T), poison
