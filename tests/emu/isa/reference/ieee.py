"""IEEE formats, with all arithmetic and rounding done by MPFR."""

import math
import struct

import gmpy2

ROUNDINGS = {"ne": gmpy2.RoundToNearest, "pi": gmpy2.RoundUp, "ni": gmpy2.RoundDown, "tz": gmpy2.RoundToZero}
# Wide enough for any a * b + c in f64. The direction decides only the sign of a zero sum.
EXACT = {name: gmpy2.context(precision=3300, round=mode) for name, mode in ROUNDINGS.items()}


class Format:
    def __init__(self, bits, precision, code):
        self.bits, self.precision = bits, precision
        self.sign = 1 << bits - 1
        self.normal = 1 << precision - 1
        self.inf = self.sign - self.normal
        self.quiet = self.normal >> 1
        self.invalid = self.sign | self.inf | self.quiet
        self.bias = (1 << bits - precision - 1) - 1
        self.one = self.bias * self.normal
        self._struct = struct.Struct(code)
        self.smallest, self.largest = self.value(self.normal), self.value(self.inf - 1)
        self._contexts = {name: gmpy2.context(precision=precision, round=mode) for name, mode in ROUNDINGS.items()}
        self.nans = AnyNan(self)

    def __repr__(self):
        return f"f{self.bits}"

    def value(self, x):
        return self._struct.unpack(x.to_bytes(self.bits // 8, "little"))[0]

    def encode(self, number):
        """The bits of a Python float, to nearest."""
        try:
            return int.from_bytes(self._struct.pack(number), "little")
        except OverflowError:
            return self.inf | self.sign * (number < 0)

    def magnitude(self, x):
        return x & self.sign - 1

    def exponent(self, x):
        return self.magnitude(x) // self.normal

    def is_nan(self, x):
        return x & self.sign - 1 > self.inf

    def flush(self, x):
        return x if x & self.inf else x & self.sign

    def rank(self, x):
        """A key that orders numbers, with -0 below +0."""
        return ~self.magnitude(x) if x & self.sign else x

    def round(self, exact, rounding, flush=False):
        """The bits of an MPFR number. With `flush`, tininess is judged after rounding with no limit on the exponent."""
        if gmpy2.is_nan(exact):
            return self.invalid
        sign = self.sign * gmpy2.is_signed(exact)
        if gmpy2.is_infinite(exact):
            return sign | self.inf
        context = self._contexts[rounding]
        rounded = context.plus(exact)
        if -self.smallest < rounded < self.smallest:
            if flush:
                return sign
            # Denormals are spaced like the first binade, so round there and move back.
            return self.encode(float(context.add(exact, -self.smallest if sign else self.smallest))) - self.normal
        if not -self.largest <= rounded <= self.largest:
            return sign | self.inf - (rounding not in ("ne", "ni" if sign else "pi"))
        return self.encode(float(rounded))


class AnyNan:
    def __init__(self, format_):
        self.format = format_

    def __contains__(self, x):
        return self.format.is_nan(x)

    def __repr__(self):
        return "any NaN"


F16, F32, F64 = Format(16, 11, "<e"), Format(32, 24, "<f"), Format(64, 53, "<d")
FORMATS = {16: F16, 32: F32, 64: F64}


def real(number):
    """A Python float, or an integer of up to 53 bits, as an MPFR number."""
    return gmpy2.mpfr(number, 53)


def scaled(number, exponent):
    exact = EXACT["ne"]
    return exact.mul_2exp(number, exponent) if exponent >= 0 else exact.div_2exp(number, -exponent)


def move_nan(x, source, result):
    """A NaN in another format, with its sign and leading payload bits. Narrowing quiets it."""
    payload = (x % source.normal << result.precision) >> source.precision
    return result.sign * (x >= source.sign) | result.inf | payload | result.quiet * (result.bits < source.bits)


def to_integer(number, rounding):
    return {"ne": round, "pi": math.ceil, "ni": math.floor, "tz": math.trunc}[rounding](number)
