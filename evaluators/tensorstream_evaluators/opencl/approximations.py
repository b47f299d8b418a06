"""Vectors of float32 elementary functions, written out because a CPU driver's take several times as long.

Each is within 4 ulp for every float. The polynomials are minimax fits of the relative error on the reduced range.
`T` is the vector type, and `I` the integers of its shape. Adding 1.5 * 2^23 rounds to an integer, which is then in the
low bits.
"""

import functools
import math
import re

_ROUNDER = "12582912.0f"


def _polynomial(x: str, *coefficients: str) -> str:
    """Horner's rule. The coefficients ascend."""
    return functools.reduce(
        lambda rest, each: f"{each}f + {x} * ({rest})", coefficients[-2::-1], f"{coefficients[-1]}f"
    )


# tanh(a) = e / (e + 2), where e = expm1(2a) = 2^k * expm1(2r) + (2^k - 1), and a = k * log(2) / 2 + r.
_TANH = f"""\
  T a = fabs(x);
  a = 10.0f < a ? (T)10.0f : a;
  T shifted = a * 2.88539008f + ({_ROUNDER} + 127), k = shifted - ({_ROUNDER} + 127);
  T r = fma(k, (T)(-0.346573590f), a), power = AS_T(AS_I(shifted) << 23);
  T e = r * ({_polynomial("r", "2.0", "1.99999988", "1.33332348", "0.6666752", "0.26773056", "0.08884806")});
  e = power * e + (power - 1.0f);
  return AS_T(AS_I(e / (e + 2.0f)) | (AS_I(x) & INT_MIN));"""

# exp(x) = 2^k * exp(r). The power is applied in two halves, so that it can overflow and underflow gradually.
_EXP = f"""\
  x = 89.0f < x ? (T)89.0f : x;
  x = x < -104.0f ? (T)(-104.0f) : x;
  T shifted = x * 1.44269504f + ({_ROUNDER} + 254), k = shifted - ({_ROUNDER} + 254);
  T r = k * 2.12194440e-4f + (k * -0.693359375f + x);
  T e = {_polynomial("r", "1.0", "1.0", "0.49999994", "0.1666652", "0.041668393", "0.008368781", "0.0013814467")};
  I both = AS_I(shifted), first = both >> 1;
  return e * AS_T(first << 23) * AS_T((both - first) << 23);"""

# expm1(x) = 2^k * expm1(r) + (2^k - 1), at half the scale until the end, since 2^k may overflow where that does not.
_EXPM1 = f"""\
  T a = 89.0f < x ? (T)89.0f : x;
  a = a < -18.0f ? (T)(-18.0f) : a;
  T shifted = a * 1.44269504f + ({_ROUNDER} + 126), k = shifted - ({_ROUNDER} + 126);
  T r = k * 2.12194440e-4f + (k * -0.693359375f + a), power = AS_T(AS_I(shifted) << 23);
  T e = r + r * r * ({_polynomial("r", "0.49999997", "0.16666543", "0.0416672", "0.008366522", "0.0013882522")});
  return AS_T(AS_I(2.0f * (power * e + (power - 0.5f))) | (AS_I(x) & INT_MIN));"""

# Near zero, a polynomial; from one on, 1 - exp(a polynomial).
_ERF_NEAR = ["0.12837912", "-0.37612325", "0.1128018", "-0.026711298", "0.0049175355", "-0.0005631352"]
_ERF_FAR = ["-1.8496056", "-2.6389585", "-0.8432269", "-0.04102599", "0.009026077", "-0.0011504429"]
_ERF = f"""\
  T a = fabs(x), s = a * a, b = (4.0f < a ? (T)4.0f : a) - 1.0f;
  T y = a < 1.0f ? a + a * ({_polynomial("s", *_ERF_NEAR)}) : 1.0f - EXP({_polynomial("b", *_ERF_FAR)});
  return AS_T(AS_I(y) | (AS_I(x) & INT_MIN));"""

# |x| = k * pi / 2 + r. Three floats hold enough of pi for a moderate x, and the driver takes the lanes beyond.
# The sine and the cosine of one x share all but the last lines.
_SINE = f"""\
  T a = fabs(x), shifted = a * 0.636619772f + {_ROUNDER}, k = shifted - {_ROUNDER};
  T r = fma(k, (T)1.7151245e-15f, fma(k, (T)4.371139e-08f, fma(k, (T)(-1.5707964f), a))), s = r * r;
  T sine = r + r * s * ({_polynomial("s", "-0.16666654", "0.008332137", "-0.0001951202")});
  T cosine = {_polynomial("s", "1.0", "-0.5", "0.04166662", "-0.0013886637", "2.4379331e-05")};
  I quadrant = AS_I(shifted) + {{quadrant}};
  T y = AS_T(AS_I((quadrant & 1) != 0 ? cosine : sine) ^ ((quadrant << 30 ^ {{sign}}) & INT_MIN));
  if (ANY(a > 16384.0f)) y = a > 16384.0f ? FAR(x) : y;
  return y;"""

# |x| = 2^k * m, with m near 1, and log(m) = 2 * atanh(s). Then |x|^y = 2^n * 2^r. The logarithm needs more digits than
# a float has, and with a double's, a power that is a float comes out exactly. `D` is the vector of doubles.
_ATANH_SERIES = " + t * (".join(repr(2 / math.log(2) / n) for n in range(1, 15, 2)) + ")" * 6
_POWER_SERIES = " + r * (".join(repr(math.log(2) ** n / math.factorial(n)) for n in range(9)) + ")" * 8
_POW = f"""\
#ifdef cl_khr_fp64
  T a = fabs(x);
  I is_tiny = a < 0x1p-126f, bits = AS_I(is_tiny ? a * 0x1p24f : a), k = (bits - 0x3f3504f3) >> 23;
  T whole = a == 0.0f ? (T)(-INFINITY) : a < INFINITY ? TO_T(k - (is_tiny & 24)) : a;
  D m = TO_D(AS_T(bits - (k << 23))), s = (m - 1.0) / (m + 1.0), t = s * s;
  D z = TO_D(y) * (TO_D(whole) + s * ({_ATANH_SERIES}));
  z = 200.0 < z ? (D)200.0 : z;
  z = z < -200.0 ? (D)(-200.0) : z;
  D shifted = z + (0x1.8p52 + 1023), r = z - (shifted - (0x1.8p52 + 1023));
  T power = TO_T(({_POWER_SERIES}) * AS_D(AS_L(shifted) << 52));
  power = (y == 0.0f) | (x == 1.0f) | ((a == 1.0f) & (y == y)) ? (T)1.0f : power;
  I is_whole = floor(y) == y, is_odd = is_whole & (floor(0.5f * y) != 0.5f * y);
  power = AS_T(AS_I(power) | (is_odd & AS_I(x) & INT_MIN));
  return (x < 0.0f) & (a < INFINITY) & ~is_whole ? (T)NAN : power;
#else
  return pow(x, y);
#endif"""

_BODIES = {
    "pow": _POW,
    "tanh": _TANH,
    "exp": _EXP,
    "expm1": _EXPM1,
    "erf": _ERF,
    "sin": _SINE.format(quadrant=0, sign="AS_I(x)"),
    "cos": _SINE.format(quadrant=1, sign=0),
}

# PoCL's `any` tests the lanes one by one.
_ANY = """\
#if defined(__clang__) && __clang_major__ >= 15
#define ANY(mask) (__builtin_reduce_or(mask) < 0)
#else
#define ANY(mask) any(mask)
#endif"""


def define(function: str, kind: str, helpers: dict[str, str]) -> str:
    """The name of the C function that computes `function` on the type `kind`, such as "float16"."""
    width = kind.removeprefix("float")
    if function not in _BODIES or not width.isdigit():
        return function
    name, body = f"{function}_{kind}", _BODIES[function]
    if "FAR" in body:
        helpers["ANY"] = _ANY
        helpers[f"far_{name}"] = f"APART {kind} far_{name}({kind} x) {{ return {function}(x); }}"
    words = {"T": kind, "I": f"int{width}", "AS_T": f"as_{kind}", "AS_I": f"as_int{width}", "FAR": f"far_{name}"}
    words |= {"D": f"double{width}", "AS_D": f"as_double{width}", "AS_L": f"as_long{width}"}
    words |= {"TO_T": f"convert_{kind}", "TO_D": f"convert_double{width}"}
    if "EXP" in body:
        words["EXP"] = define("exp", kind, helpers)
    body = re.sub(r"\w+", lambda word: words.get(word[0], word[0]), body)
    parameters = f"{kind} x, {kind} y" if function == "pow" else f"{kind} x"
    helpers[name] = f"__attribute__((always_inline)) static {kind} {name}({parameters}) {{\n{body}\n}}"
    return name
