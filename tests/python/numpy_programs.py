"""Fills in the blanks of numpy_calls.py at random. Most of what it writes is valid, and not all."""

import math
import random

from numpy_support import np

DTYPES = ["float64"] * 3 + ["float32", "float32", "int64", "int64", "bool"]
NUMBERS = [
    *["0", "1", "2", "-3", "True", "False", "0.5", "-2.25", "0.1", "1e-3", "-0.0", "nan", "inf"],
    *["2**53 + 1", "-(2**63)", "1e300"],
    *["numpy.float64(1.5)", "numpy.float32(0.1)", "numpy.int64(3)", "numpy.True_"],
]
AT_RANDOM = {
    "flag": ["True", "False"],
    "small": ["0", "0", "1", "-1", "2", "-3"],
    "count": ["0", "1", "1", "2", "2", "3"],
    "limit": ["1", "3", "-2", "7", "0.25", "-1.5", "0.1", "0", "numpy.int64(5)"],
    "exponent": ["2", "3", "0", "1", "-1", "0.5", "2.0", "-2"],
    "number": [f"({number})" for number in NUMBERS],
    "a_dtype": ["'float64'", "np.float32", "int", "np.dtype('bool')"],
    "dtype": ["", "", "dtype={a_dtype}"],
    "order": ["", "order='C'", "order='F'"],
    "any_order": ["{order}", "{order}", "order='K'", "order='A'"],
    "copy": ["", "", "copy=None", "copy=True", "copy=False"],
    "casting": ["", "", "casting='unsafe'", "casting='same_kind'", "casting='safe'"],
    "keepdims": ["", "keepdims={flag}"],
    "axis": ["", "axis=None", *["axis={an_axis}"] * 6, "axis=({an_axis},)", "axis=(1, 0)"],
    "axes": ["None", "(1, 0)", "[0, 1]", "(-1, 0)", "(0,)"],
    "ddof": ["", "ddof=1", "ddof=2", "correction=1"],
    "unrelated": ["{number}", "{host}", "{fresh}", "{fresh}"],
    "bound": ["None", "{b}", "{b}"],
    "closeness": ["", "rtol=0.25, atol=0.125", "equal_nan=True"],
    "sections": ["1", "2", "3", "[1, 3]", "[2, 1]"],
    "tiles": ["{count}", "({count}, {count})"],
    "shares": ["0.5", "0.3", "0.0", "1.0", "[0.25, 1.0]", "-1"],
    "norm": ["ord=" + o for o in ["1", "2", "inf", "-inf", "-1", "0", "3", "'fro'", "'nuc'"]],
    "triangle": ["", "'L'", "'U'"],
    "mode": ["", "'reduced'", "'complete'", "'r'"],
    "cut": ["", "rcond=None", "rcond=1e-4", "rcond=0.61803"],
    "flat_key": ["{small}", "{small}:", "::2", "[0, -1]"],
    "ufunc_keywords": ["out={alike}", "out={a}", "out={blank}, where={mask}", "dtype={a_dtype}"],
    "expression": ["({term} {sign} {term}) {sign} {term}", "np.where({term} > 0, {term}, {term})"],
    "term": ["{a}", "{a}", "({a} {sign} {fitting})", "abs({a} * 1)", "({a} < {fitting})"],
    "sign": ["+", "*", "/"],
}


class Blanks:
    """Those of one statement. The first array that it names is {a}, and the rest suit that."""

    def __init__(self, author):
        self.author, self.random, self.a, self.kept = author, author.random, None, {}
        self.selected = None  # the key whose elements a {value} is for

    def __getitem__(self, blank):
        if blank in AT_RANDOM:
            return self.fill(self.random.choice(AT_RANDOM[blank]))
        return str(getattr(self, f"_{blank}")())

    def fill(self, form):
        return form.format_map(self)

    def _once(self, blank, make):
        if blank not in self.kept:
            self.kept[blank] = make()
        return self.kept[blank]

    def _seldom(self):
        return self.random.random() < 0.04

    def _first(self, make):
        self.a = self.a or make()
        return self.a

    @property
    def shape(self):
        return self.author.twins.shape_of(self._a())

    def _a(self):
        return self._first(self.author.some_array)

    def _copy_unless(self, suits):
        name = self._a()
        if not suits(self.author.twins.alive()[name]):
            self.a = self.author.twins.define(f"np.array({name})")
        return self.a

    def _array(self):
        """Not a scalar, since those of berth have all that an array has."""
        return self._copy_unless(lambda twin: not np.isscalar(twin))

    def _writable(self):
        return self._copy_unless(lambda twin: not np.isscalar(twin) and twin.flags.writeable)

    def _blank(self):
        return self.author.fresh(self.shape)

    def _fresh(self):
        return self.author.fresh(self._narrower(self.shape))

    def _with_axes(self):
        return self.random.choice([self._line, self._matrix])()

    def _another(self):
        return self.author.some_array(self.random.choice([1, 1, 0]))

    def _diagonal(self):
        return self.author.array((min(self.shape),))

    def _line(self):
        return self._first(lambda: self.author.some_array(1))

    def _matrix(self):
        return self._first(lambda: self.author.some_array(2))

    def _shape(self):
        return self.author.some_shape()

    def _shape_of_a(self):
        return self.shape

    def _host(self):
        host = self.author.host(self._shape())
        return self.random.choice([host, f"{host}.tolist()", f"{host}.T", f"{host}[..., ::-2]"])

    def _narrower(self, shape):
        if self._seldom():
            return self._shape()
        if self.random.random() < 0.5:
            return shape
        shape = tuple(self.random.choice([side, side, 1]) for side in shape)
        return shape[self.random.randint(0, len(shape)) :]

    def _operand(self, shape):
        """For arithmetic with an array of that shape."""
        sort = self.random.random()
        if sort < 0.3:
            return self["number"]
        if sort < 0.4:
            return self.author.host(self._narrower(shape)) + self.random.choice(["", ".tolist()"])
        return self.author.array(self._narrower(shape))

    def _b(self):
        return self._operand(self._wider_shape() if self.random.random() < 0.2 else self.shape)

    def _fitting(self):
        return self.random.choice(["2", "0.5", self.author.array(self.shape)])

    def _alike(self):
        return self.author.array(self._shape() if self._seldom() else self.shape)

    def _mask(self):
        return self.author.array(self.shape, "bool")

    def _weights(self):
        axis = self._same_axis()
        shape = self.random.choice([self.shape, self.shape[axis:][:1]])
        return f"weights=abs({self.author.array(shape)})"

    def _reduced(self):
        return self.author.array(self.random.choice([(), self.shape[:1], self.shape[1:]]))

    def _wider_shape(self):
        shape = tuple(self.author.some_side() if side == 1 else side for side in self.shape)
        return (self.author.some_side(), *shape) if len(shape) < 2 else shape

    def _new_shape(self):
        size = math.prod(self.shape)
        side = self.random.choice([d for d in range(1, size + 1) if size % d == 0] or [2])
        return self.random.choice([-1, size, (side, -1), (-1, side), (side, size // side), ()])

    def _an_axis(self):
        ndim = len(self.shape)
        return self.random.randint(-3, 2) if self._seldom() or not ndim else self._below(ndim)

    def _same_axis(self):
        return self._once("axis", self._an_axis)

    def _below(self, length):
        return length if self._seldom() or not length else self.random.randrange(-length, length)

    def _kth(self):
        return self._once("kth", lambda: self._below(math.prod(self.shape)))

    def _slice(self, length):
        ends = [self.random.choice(["", "", self._below(length + 1)]) for _ in range(2)]
        return f"{ends[0]}:{ends[1]}" + self.random.choice(["", "", "", ":2", ":-1", ":-3"])

    def _item(self, length):
        return self._below(length) if self.random.random() < 0.3 else self._slice(length)

    def _key(self, items):
        if self.random.random() < 0.3:
            items = items[: self.random.randint(1, 2)]
        for extra in ("None", "...", "0"):
            if self.random.random() < (0.02 if extra == "0" else 0.12):
                items.insert(self.random.randint(0, len(items)), extra)
        self.selected = ", ".join(map(str, items)) or "()"
        return self.selected

    def _basic_key(self):
        return self._key([self._item(side) for side in self.shape])

    def selected_shape(self):
        return self.author.twins.shape_of(f"{self.a}[{self.selected}]")

    def _reversed_key(self):
        return ", ".join(["::-1"] * len(self.shape)) or "()"

    def _integers(self, shape, length):
        least, most = self.random.choice([0, -length]), length - 1 + self._seldom()
        return self.author.integers(shape, least, most)

    def _index(self, length, shape):
        is_mask = self.random.random() < 0.3
        made = self.author.array((length,), "bool") if is_mask else self._integers(shape, length)
        return self.random.choice([made, made, made, f"{made}.tolist()", f"numpy.array({made})"])

    def _array_key(self):
        if self.random.random() < 0.2 or not self.shape:
            return self._key([self._mask()])
        shape = self.author.some_shape(self.random.choice([1, 1, 1, 1, 2, 0]))
        items = [self._item(side) for side in self.shape]
        for axis in {self.random.randrange(len(items)) for _ in range(2)}:
            items[axis] = self._index(self.shape[axis], self._narrower(shape))
        return self._key(items)

    def _value(self):
        return self._operand(self.selected_shape()[-2:])

    def _indices(self):
        return self._integers(self._shape(), min(self.shape, default=1))

    def _indices_along(self):
        shape, axis = list(self.shape), self._same_axis()
        if not -len(shape) <= axis < len(shape):
            return self._indices()
        length, shape[axis] = shape[axis], self.author.some_side()
        return self._integers(tuple(shape), length)

    def _labels(self):
        return self._first(
            lambda: self.author.integers(self.author.some_shape(1), -self._seldom(), 5)
        )

    def _factor(self):
        inner = self.shape[-1:] if not self._seldom() else (2,)
        return self.author.array(inner + self.author.some_shape(self.random.randint(0, 1)))

    def _conditioned(self, is_square=False, is_symmetric=False):
        rows, cols = self.author.some_side(), min(self.author.some_side(), 24)
        shape = (cols, cols) if is_symmetric or (is_square and not self._seldom()) else (rows, cols)
        flaw = self.random.choice(["None"] * 8 + ["0", "nan"])
        return self._first(lambda: self.author.conditioned(shape, flaw, is_symmetric))

    def _square(self):
        return self._conditioned(is_square=True)

    def _symmetric(self):
        return self._conditioned(is_symmetric=True)

    def _right_side(self):
        shape = self.shape[:1] + self.author.some_shape(self.random.randint(0, 1))
        return self.author.fresh(self._shape() if self._seldom() else shape)


class Author:
    """Writes a program as it runs, so that it knows the shapes of the arrays that are alive."""

    def __init__(self, seed, twins, sides):
        self.random, self.twins, self.sides = random.Random(seed), twins, sides

    def statement(self, form):
        """Its text, and how many axes its key selects."""
        blanks = Blanks(self)
        text = blanks.fill(form)
        while ", ," in text or "(, " in text:  # a keyword that was left out
            text = text.replace(", ,", ",").replace("(, ", "(")
        return text.replace(", )", ")"), len(blanks.selected_shape()) if blanks.selected else 0

    def some_side(self):
        return self.random.choice(self.sides)

    def some_shape(self, ndim=None):
        ndim = self.random.choice([0, 1, 1, 1, 2, 2, 2, 2, 2]) if ndim is None else ndim
        return tuple(self.some_side() for _ in range(ndim))

    def _seed(self):
        return self.random.randrange(1000)

    def _define(self, host):
        return self.twins.define(f"np.array({host})")

    def host(self, shape, dtype=None):
        dtype, order = dtype or self.random.choice(DTYPES), self.random.choice("CCF")
        return f"data({self._seed()}, {shape}, {dtype!r}, {order!r}, {self.random.random() < 0.25})"

    def fresh(self, shape, dtype=None):
        if dtype == "bool" and shape and self.random.random() < 0.5:  # stored as what it came from
            return self.twins.define(f"np.array({self.host(shape)}) > 0")
        return self._define(self.host(shape, dtype))

    def integers(self, shape, least, most):
        return self._define(f"integers({self._seed()}, {shape}, {least}, {most})")

    def conditioned(self, shape, flaw, is_symmetric):
        dtype, order = self.random.choice(["float64", "float32"]), self.random.choice("CF")
        arguments = f"{self._seed()}, {shape}, {dtype!r}, {order!r}, {flaw}, {is_symmetric}"
        return self._define(f"conditioned({arguments})")

    def _alive(self, suits):
        names = [name for name, twin in self.twins.alive().items() if suits(twin)]
        return self.random.choice(names[-6:]) if names and self.random.random() < 0.8 else None

    def array(self, shape, dtype=None):
        found = self._alive(lambda twin: twin.shape == shape and dtype in (None, twin.dtype.name))
        return found or self.fresh(shape, dtype)

    def some_array(self, ndim=None):
        most = 4 * max(self.sides) ** 2
        found = self._alive(lambda twin: ndim in (None, twin.ndim) and np.size(twin) <= most)
        return found or self.fresh(self.some_shape(ndim))
