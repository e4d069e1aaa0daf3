"""What it takes for a result of berth's to agree with NumPy's."""

import re

from numpy_support import bnp, np


def largest(arrays):
    magnitudes = [np.abs(np.asarray(a, "float64")) for a in arrays]
    return max((float(m[np.isfinite(m)].max(initial=1)) for m in magnitudes), default=1.0)


class Tolerance:
    """For one call on the same inputs, since each twin then takes the values of berth's array.

    exact     the same bits, apart from a NaN's
    equal     the sign of a zero is free, as it is between NumPy's own loops
    rounded   4 ulp for each library, twice over for a formula; a product of n has n roundings
    summed    each of n terms, or products of two, adds a rounding of the largest
    factored  the same, for matrices whose condition is 2 and whose values are 1/n apart
    """

    def __init__(self, agreement="exact", inputs=(), text="", has_overflowed=False):
        self.agreement, self.inputs = agreement, inputs
        self.count = max((np.size(each) for each in inputs), default=1)
        self.is_product = "prod" in text or "multiply.reduce" in text
        self.is_moot = agreement not in ("exact", "equal") and self._is_moot(text, has_overflowed)

    def _is_moot(self, text, has_overflowed):
        """Whether NumPy's own values are an accident of the loop that it chose."""
        values = np.concatenate([[], *map(np.ravel, self.inputs)])
        if re.search(r"pow|\*\* ?=? ", text):  # it may take a root
            return -np.inf in values and 0.5 in values
        if "dot" in text and min(map(np.size, self.inputs)) == 1 and not np.isfinite(values).all():
            return True  # it may make 0 of 0 * NaN
        accumulates = self.is_product or self.agreement != "rounded"
        return accumulates and (has_overflowed or largest([values]) > 1e15)

    def allowed(self, expected):
        is_single = any(np.asarray(each).dtype == "float32" for each in [expected, *self.inputs])
        limits = np.finfo("float32" if is_single else "float64")
        epsilon, size = float(limits.eps), np.abs(expected.astype("float64"))
        if self.agreement == "rounded":
            return (16 + self.count * self.is_product) * epsilon * size + float(limits.tiny)
        if self.agreement == "summed":
            return (16 + self.count) * epsilon * (size + np.square(largest(self.inputs)))
        return 8 * (64 + self.count) * epsilon * largest([expected])

    def accepts(self, found, expected):
        if expected.dtype.kind != "f":
            return np.array_equal(found, expected)
        is_same = (found == expected) | (np.isnan(found) & np.isnan(expected))
        if self.agreement == "exact":
            is_same &= (np.signbit(found) == np.signbit(expected)) | np.isnan(expected)
        elif self.agreement != "equal":
            is_same |= np.isfinite(expected) & (abs(found - expected) <= self.allowed(expected))
        return self.is_moot or is_same.all()


class Disagreement(AssertionError):
    pass


def check(condition, what, found, expected):
    if not condition:
        raise Disagreement(f"{what}: berth has {found!r}, and NumPy {expected!r}")


def check_errors(found, expected, is_write):
    """Of a bad index and a bad value in one write, either may be reported."""
    has_two_faults = is_write and found and expected and "of bounds for" in f"{found}{expected}"
    check(type(found) is type(expected) or has_two_faults, "exception", found, expected)


def check_form(found, expected):
    """All that can be known without waiting."""
    if type(found) is not bnp.ndarray:
        check(type(found) is type(expected), "class", type(found), type(expected))
        return
    facts = {"shape": lambda a: a.shape, "dtype": lambda a: a.dtype, "scalar": bnp.isscalar}
    if not np.isscalar(expected):
        check(type(expected) is np.ndarray, "class", type(found), type(expected))
        facts["writeable"] = lambda a: a.flags.writeable
        facts["layout"] = lambda a: (a.flags.c_contiguous, a.flags.f_contiguous)
    elif not isinstance(expected, np.generic):
        expected = np.asarray(expected)[()]
    for what, fact in facts.items():
        check(fact(found) == fact(expected), what, fact(found), fact(expected))


def check_values(found, expected, tolerance):
    if isinstance(expected, np.ndarray | np.generic | float | complex):
        found, expected = np.asarray(found), np.asarray(expected)
        is_alike = found.shape == expected.shape and found.dtype == expected.dtype
        if expected.dtype.kind == "c":
            found, expected = found.real, expected.real
        check(is_alike and tolerance.accepts(found, expected), "values", found, expected)
    else:
        check(found == expected, "value", found, expected)
