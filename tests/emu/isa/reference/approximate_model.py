"""Transcendentals: exact at their fixed points, and elsewhere any value within the documented error."""

import math
from functools import lru_cache, partial

import gmpy2

from ir.isa.opcodes import OPCODES, expand
from tests.emu.isa.reference.float_model import passed_nan, read
from tests.emu.isa.reference.ieee import F16, F32, F64, FORMATS, real, scaled

_WIDE = gmpy2.context(precision=100)
_TURN = _WIDE.mul(2, _WIDE.const_pi())
_ULPS = {F16: 0.51, F32: 1, F64: 2**29}


class Between:
    """The floats of one sign whose magnitudes lie in a range. If `flush`, zero stands in for the denormals."""

    def __init__(self, f, sign, low, high, flush):
        self.f, self.sign, self.low, self.high, self.flush = f, sign, low, high, flush

    def __contains__(self, x):
        size = x ^ self.sign
        if self.flush and size < self.f.normal:
            return size == 0 and self.low < self.f.normal
        return self.low <= size <= self.high

    def __repr__(self):
        return f"{self.sign | self.low:#x} to {self.sign | self.high:#x}"


def _sine(x):
    """Of an angle in turns, which is reduced exactly."""
    x = math.remainder(x, 1)
    x = math.copysign(0.5, x) - x if abs(x) > 0.25 else x
    return _WIDE.sin(_WIDE.mul(_TURN, x))


def _cosine(x):
    return _WIDE.sin(_WIDE.mul(_TURN, _WIDE.sub(0.25, abs(math.remainder(x, 1)))))


_INF, _NAN = math.inf, math.nan
# The function, then its values at +0, -0, +inf and -inf.
_FUNCTIONS = {
    "rcp": (partial(_WIDE.div, 1), (_INF, -_INF, 0.0, -0.0)),
    "rsq": (_WIDE.rec_sqrt, (_INF, -_INF, 0.0, _NAN)),
    "sqrt": (_WIDE.sqrt, (0.0, -0.0, _INF, _NAN)),
    "log": (_WIDE.log2, (-_INF, -_INF, _INF, _NAN)),
    "exp": (lambda x: _WIDE.exp2(min(max(x, -2000.0), 2000.0)), (1.0, 1.0, _INF, 0.0)),
    "sin": (_sine, (0.0, -0.0, _NAN, _NAN)),
    "cos": (_cosine, (1.0, 1.0, _NAN, _NAN)),
}


@lru_cache(1 << 16)
def _allowed(name, f, flush, a):
    function, fixed = _FUNCTIONS[name]
    if f.magnitude(a) in (0, f.inf):
        value = fixed[(a >= f.sign) + 2 * (f.magnitude(a) == f.inf)]
        return f.invalid if math.isnan(value) else f.encode(value)
    exact = function(f.value(a))
    if gmpy2.is_nan(exact):
        return f.invalid
    if exact == 0:
        return 0 if name == "log" else frozenset((0, f.sign))
    size = _WIDE.abs(exact)
    error = scaled(real(_ULPS[f]), max(gmpy2.get_exp(size), 2 - f.bias) - f.precision)
    low = f.round(max(_WIDE.sub(size, error), real(0)), "pi")
    high = max(f.round(_WIDE.add(size, error), "ni"), f.round(size, "ne"))
    # Just below the smallest normal, flushing can take a value that would round up to it.
    return Between(f, f.sign * (exact < 0), low - (flush and low == f.normal and size < f.smallest), high, flush)


def transcendental(name, f, gpu, a):
    if f.is_nan(a):
        return passed_nan(f, gpu, a)
    if f is F32 and name not in ("sin", "cos"):
        return _allowed(name, f, True, f.flush(a))
    if name in ("sin", "cos") and gpu.gen < 9 and 256 < abs(f.value(a)) < _INF:
        return range(1 << f.bits)
    return _allowed(name, f, not gpu.keeps_results(f), read(f, gpu, a))


def _without_infinity(name, f, size, gpu, a):
    """The `clamp` forms give the largest finite value in place of infinity, and the `legacy` forms give zero."""
    allowed = transcendental(name, f, gpu, a)
    if isinstance(allowed, Between) and allowed.high == f.inf:
        return Between(f, allowed.sign, min(allowed.low, size), size, allowed.flush)
    if not isinstance(allowed, int) or f.magnitude(allowed) != f.inf:
        return allowed
    limited = allowed & f.sign | size
    # The sources differ on, or leave out, log(+inf) and rsq(-0).
    if (name, allowed) in (("log", f.inf), ("rsq", f.sign | f.inf)):
        return frozenset((allowed, limited, size))
    return limited


MODELS = {}
for _f in FORMATS.values():
    for _name in _FUNCTIONS:
        for _opcode in expand(f"v_{{,s_}}{_name}{{,_iflag,_legacy}}_{_f}"):
            MODELS[_opcode] = partial(transcendental, _name, _f)
        MODELS[f"v_{_name}_clamp_{_f}"] = partial(_without_infinity, _name, _f, _f.inf - 1)
MODELS |= {f"v_{name}_legacy_f32": partial(_without_infinity, name, F32, 0) for name in ("rcp", "rsq")}
MODELS = {name: model for name, model in MODELS.items() if name in OPCODES}
