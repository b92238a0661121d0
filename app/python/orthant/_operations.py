"""The spelling in a formula of each NumPy and scipy.special operation that can be traced."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

# Precedence levels, from the loosest binding to the tightest.
CONDITIONAL, COMPARISON, SUM, PRODUCT, POWER, ATOM = range(6)


class Operation:
    """A formula template such as "atan2({0}, {1})", and the function that computes it on arrays."""

    __slots__ = ("function", "operand_precedences", "operand_use_counts", "precedence", "template")

    def __init__(self, template: str, function: Callable[..., Any]) -> None:
        self.template = template
        self.function = function
        fields = re.findall(r"\{\d+\}", template)
        operand_fields = sorted(set(fields), key=lambda field: int(field[1:-1]))
        self.operand_use_counts = [fields.count(field) for field in operand_fields]
        self.precedence, self.operand_precedences = _OPERATOR_PRECEDENCES.get(template) or (
            ATOM if _is_single_call(template) else CONDITIONAL,
            tuple(CONDITIONAL if _is_only_an_argument(field, template) else ATOM for field in operand_fields),
        )


def _is_single_call(template: str) -> bool:
    depth = 0
    for index, character in enumerate(template):
        depth += (character == "(") - (character == ")")
        if depth == 0 and not (character.isalnum() or character in "_."):
            return index == len(template) - 1
    return False


def _is_only_an_argument(field: str, template: str) -> bool:
    return len(re.findall(rf"(?:\(|, ){re.escape(field)}(?=[,)])", template)) == template.count(field)


# For each operator, its precedence and the minimum precedence of each operand that needs no parentheses.
_OPERATOR_PRECEDENCES: dict[str, tuple[int, tuple[int, ...]]] = {
    "{0} + {1}": (SUM, (SUM, PRODUCT)),
    "{0} - {1}": (SUM, (SUM, PRODUCT)),
    "{0}*{1}": (PRODUCT, (PRODUCT, POWER)),
    "{0}/{1}": (PRODUCT, (PRODUCT, POWER)),
    "{0}^{1}": (POWER, (ATOM, ATOM)),
    "{0}^2": (POWER, (ATOM,)),
    "-{0}": (SUM, (POWER,)),
    "{0} ? {1} : {2}": (CONDITIONAL, (COMPARISON, COMPARISON, COMPARISON)),
    **{f"{{0}} {symbol} {{1}}": (COMPARISON, (SUM, SUM)) for symbol in ("<", "<=", ">", ">=", "==", "!=")},
}

_COMPARISON_TEMPLATES = {
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "logical_and": "{0} && {1}",
    "logical_or": "{0} || {1}",
    "logical_xor": "({0} != 0) != ({1} != 0)",
    "logical_not": "{0} == 0",
}

_STEP_TEMPLATES = {
    "sign": "sign({0})",
    "floor": "floor({0})",
    "ceil": "ceil({0})",
    "trunc": "sign({0})*floor(abs({0}))",
    "rint": "abs({0} - round({0})) == 0.5 ? 2*round({0}/2) : round({0})",  # Halves go to the even integer.
    "floor_divide": "floor({0}/{1})",
    "heaviside": "({0} > 0) + ({0} == 0)*{1}",
}

_SAME_NAME_UFUNCS = ["sqrt", "cbrt", "exp", "expm1", "log", "log1p", "log2", "log10"]
_SAME_NAME_UFUNCS += ["sin", "cos", "tan", "sinh", "cosh", "tanh"]

_NUMPY_TEMPLATES = {
    **_COMPARISON_TEMPLATES,
    **_STEP_TEMPLATES,
    **{name: f"{name}({{0}})" for name in _SAME_NAME_UFUNCS},
    **{f"arc{name}": f"a{name}({{0}})" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0}*{1}",
    "divide": "{0}/{1}",
    "power": "{0}^{1}",
    "float_power": "{0}^{1}",
    "square": "{0}^2",
    "negative": "-{0}",
    "positive": "1*{0}",
    "reciprocal": "1/{0}",
    "absolute": "abs({0})",
    "fabs": "abs({0})",
    "conjugate": "conj({0})",
    "exp2": "2^{0}",
    "logaddexp": "logsumexp({0}, {1})",
    "arctan2": "atan2({0}, {1})",
    "hypot": "hypot({0}, {1})",
    "maximum": "max({0}, {1})",
    "minimum": "min({0}, {1})",
    "remainder": "mod({0}, {1})",
    "fmod": "sign({0})*mod(abs({0}), abs({1}))",
    "radians": f"{{0}}*{np.pi / 180!r}",
    "deg2rad": f"{{0}}*{np.pi / 180!r}",
    "degrees": f"{{0}}*{180 / np.pi!r}",
    "rad2deg": f"{{0}}*{180 / np.pi!r}",
}

_SAME_NAME_SPECIAL_FUNCTIONS = ["erf", "erfc", "erfcx", "erfi", "erfinv", "gamma", "digamma", "j0", "j1"]
_SAME_NAME_SPECIAL_FUNCTIONS += ["ellipk", "ellipkm1", "ellipe", "cbrt", "expm1", "log1p"]

# A function with several outputs has a tuple of templates.
SPECIAL_TEMPLATES: dict[str, str | tuple[str, ...]] = {
    **{name: f"{name}({{0}})" for name in _SAME_NAME_SPECIAL_FUNCTIONS},
    "gammaln": "lgamma({0})",
    "rgamma": "1/gamma({0})",
    "beta": "beta({0}, {1})",
    "betaln": "lgamma({0}) + lgamma({1}) - lgamma({0} + {1})",
    "binom": "binomial({0}, {1})",
    "gammainc": "gammainc({0}, {1})",
    "gammaincc": "{1}^{0}*expint(1 - {0}, {1})/gamma({0})",  # 1 - gammainc would lose the tail.
    "betainc": "betainc({0}, {1}, {2})",
    "dawsn": "dawson({0})",
    "ndtr": "normcdf({0})",
    "log_ndtr": "{0} < 0 ? log(normcdf({0})) : log1p(-normcdf(-{0}))",
    "ndtri": "norminv({0})",
    "erfcinv": "-norminv({0}/2)/sqrt(2)",
    "expit": "1/(1 + exp(-{0}))",
    "logit": "log({0}/(1 - {0}))",
    "exp10": "10^{0}",
    "exp2": "2^{0}",
    "exprel": "{0} == 0 ? 1 : expm1({0})/{0}",
    "xlogy": "{0} == 0 ? 0 : {0}*log({1})",
    "xlog1py": "{0} == 0 ? 0 : {0}*log1p({1})",
    "jv": "besselj({0}, {1})",
    "yv": "bessely({0}, {1})",
    "iv": "besseli({0}, {1})",
    "kv": "besselk({0}, {1})",
    "ive": "ive({0}, {1})",
    "kve": "kve({0}, {1})",
    **{f"{kind}{order}": f"bessel{kind}({order}, {{0}})" for kind in "yik" for order in (0, 1)},
    **{f"{kind}{order}e": f"{kind}ve({order}, {{0}})" for kind in "ik" for order in (0, 1)},
    # SciPy truncates the order of these three to an integer.
    "yn": "bessely(sign({0})*floor(abs({0})), {1})",
    "kn": "besselk(floor(abs({0})), {1})",
    "expn": "expint(sign({0})*floor(abs({0})), {1})",
    "exp1": "expint(1, {0})",
    "expi": "ei({0})",
    "sici": ("si({0})", "ci(abs({0}))"),
    "airy": ("airy(0, {0})", "airy(1, {0})", "airy(2, {0})", "airy(3, {0})"),
    "entr": "{0} == 0 ? 0 : -{0}*log({0})",
    "spence": "li2(1 - {0})",
    "eval_legendre": "legendre({0}, {1})",
    "eval_laguerre": "laguerre({0}, {1})",
    "eval_hermite": "hermite({0}, {1})",
    "hyp1f1": "hyp1f1({0}, {1}, {2})",
    "hyp2f1": "hyp2f1({0}, {1}, {2}, {3})",
}

# The private ufuncs that scipy.special.zeta and lambertw call. The last takes a branch and a tolerance.
_WRAPPED_SPECIAL_TEMPLATES = {"_riemann_zeta": "zeta({0})", "_lambertw": "{1} == 0 && {2} > 0 ? lambertw({0}) : 0/0"}

NUMPY_OPERATIONS = {name: Operation(template, getattr(np, name)) for name, template in _NUMPY_TEMPLATES.items()}
WHERE = Operation("{0} ? {1} : {2}", np.where)
REAL = Operation("re({0})", np.real)
IMAG = Operation("im({0})", np.imag)
ANGLE = Operation("arg({0})", np.angle)
SINC = Operation(f"sinc({np.pi!r}*{{0}})", np.sinc)

# The operations whose result is a Boolean, and those whose result is real even for a complex operand.
BOOLEAN_OPERATIONS = frozenset(NUMPY_OPERATIONS[name] for name in _COMPARISON_TEMPLATES)
REAL_OPERATIONS = frozenset([NUMPY_OPERATIONS["absolute"], REAL, IMAG, ANGLE])
# The operations that have no rounding error.
EXACT_OPERATIONS = BOOLEAN_OPERATIONS | {
    WHERE,
    *(NUMPY_OPERATIONS[name] for name in [*_STEP_TEMPLATES, "maximum", "minimum"]),
}

_ufunc_operations: dict[Any, tuple[Operation, ...]] = {
    operation.function: (operation,) for operation in NUMPY_OPERATIONS.values()
}


def _select_output(ufunc: np.ufunc, index: int) -> Callable[..., Any]:
    return lambda *operands: ufunc(*operands)[index]


def find_ufunc_operations(ufunc: np.ufunc) -> tuple[Operation, ...]:
    """Returns one operation per output of `ufunc`, or none. The match is by identity, since names are not unique."""
    if ufunc not in _ufunc_operations:
        module = sys.modules.get("scipy.special._ufuncs")
        templates = SPECIAL_TEMPLATES | _WRAPPED_SPECIAL_TEMPLATES
        template = next((text for name, text in templates.items() if getattr(module, name, None) is ufunc), ())
        if not template:
            return ()
        _ufunc_operations[ufunc] = (
            (Operation(template, ufunc),)
            if isinstance(template, str)
            else tuple(Operation(text, _select_output(ufunc, index)) for index, text in enumerate(template))
        )
    return _ufunc_operations[ufunc]
