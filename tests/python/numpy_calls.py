"""The statements that random programs are made of. numpy_programs.py fills in their {blanks}.

They are sorted by how closely berth must agree with NumPy, which numpy_twins.py defines.
"""


def each(names, *forms):
    return [form.replace("$", name) for name in names.split() for form in forms]


def ufuncs(names, operands):
    plain = [f"np.$({operands})"] * 3
    others = [f"numpy.$({operands})", f"np.$({operands}, {{ufunc_keywords}})"]
    return each(names, *plain, *others)


def both(names, arguments):
    """The function and the method."""
    return each(names, f"np.$({{a}}, {arguments})", f"{{a}}.$({arguments})")


VIEWS = [
    *["{a}[{basic_key}]"] * 8,
    *each("T real", "{a}.$"),
    "{array}.mT",
    *both("reshape", "{new_shape}, {order}"),
    *both("reshape", "{new_shape}, {order}, {copy}"),
    *both("reshape", "{new_shape}"),
    *both("ravel", "{any_order}"),
    *both("transpose", "{axes}"),
    *both("swapaxes", "{an_axis}, {an_axis}"),
    *both("squeeze", "{axis}"),
    *both("diagonal", "{small}"),
    "{matrix}.diagonal({small}, 1, 0)",
    "{a}.view()",
    "{a}.reshape(*{shape_of_a}[::-1])",
    "np.permute_dims({a}, {axes})",
    "np.moveaxis({a}, {an_axis}, {an_axis})",
    "np.expand_dims({a}, {an_axis})",
    "np.flip({a}, {axis})",
    "np.broadcast_to({a}, {wider_shape})",
    "np.linalg.diagonal({matrix}, offset={small})",
    "np.diag({a}, {small})",
    *each("split array_split", "np.$({a}, {sections}, {an_axis})"),
    *each("atleast_1d atleast_2d real flipud fliplr", "np.$({a})"),
    *each("matrix_transpose linalg.matrix_transpose", "np.$({a})"),
    *each("ascontiguousarray asfortranarray", "np.$({a}, {dtype})"),
    *each("asarray asanyarray", "np.$({a}, {dtype}, {order}, {copy})"),
    "np.array({a}, {any_order}, {copy}, ndmin=min({count}, 2))",
    "{a}.astype({a_dtype}, {any_order}, {casting}, copy={flag})",
    "np.astype({a}, {a_dtype}, copy={flag})",
]

WRITES = [
    *["{a}[{basic_key}] = {value}"] * 6,
    *["{a}[{array_key}] = {value}"] * 6,
    *each("+ - * / & | ^", "{a} $= {b}", "{a}[{basic_key}] $= {value}"),
    *each("+ *", "{a}[{array_key}] $= {value}"),
    "{a}[...] = {b}",
    "{a}[...] = {a}[{reversed_key}]",
    "{a}[1:] = {a}[:-1]",
    "{a}[:-1] += {a}[1:]",
    "{array}.flat[{flat_key}] = {number}",
    "{array}.flat = {host}",
    "{a}.fill({number})",
    "np.copyto({a}, {unrelated}, {casting})",
    "np.copyto({a}, {unrelated}, where={mask})",
    "np.putmask({a}, {mask}, {number})",
    "np.fill_diagonal({matrix}, {number})",
    "np.fill_diagonal({matrix}, {diagonal})",
    "np.put_along_axis({a}, {indices_along}, {number}, {same_axis})",
    "np.add.at({writable}, np.s_[{array_key}], {value})",
    "np.nan_to_num({a}, copy=False)",
]

EXACT = [
    *["{a}[{array_key}]"] * 10,
    *each("+ - * / < <= > >= == != & | ^", "{a} $ {b}", "{a} $ {b}", "{b} $ {a}"),
    *each("- + ~ abs", "$({a})"),
    *["{expression}"] * 10,
    *ufuncs("add subtract multiply divide true_divide", "{a}, {b}"),
    *ufuncs("less less_equal greater greater_equal equal not_equal", "{a}, {b}"),
    *ufuncs("logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", "{a}, {b}"),
    *ufuncs("abs absolute fabs negative positive conj conjugate square reciprocal sqrt", "{a}"),
    *ufuncs("floor ceil rint trunc isnan isinf isfinite logical_not", "{a}"),
    *ufuncs("invert bitwise_not bitwise_invert", "{a}"),
    *each("add multiply less", "np.$.outer({line}, {another})"),
    "np.where({mask}, {b}, {b})",
    "np.where({a}, {b}, {b})",
    "np.isclose({a}, {b}, {closeness})",
    "np.allclose({a}, {b}, {closeness})",
    "np.array_equal({a}, {b}, equal_nan={flag})",
    "np.nan_to_num({a}, nan={number}, posinf=7)",
    *both("round", "{small}"),
    "np.around({a})",
    *both("any all argmin argmax", "{axis}, {keepdims}"),
    "np.count_nonzero({a}, {axis}, {keepdims})",
    *each("logical_and logical_or", "np.$.reduce({a}, {axis}, {keepdims})"),
    *each("np.where({a}) np.nonzero({a}) {a}.nonzero()", "list(map(np.copy, $))"),
    *each("flatnonzero argwhere shape ndim size isscalar iscomplexobj isrealobj", "np.$({a})"),
    "np.size({a}, {an_axis})",
    *both("argsort", "{axis}, kind='stable'"),
    "np.argsort({a}, stable=True)",
    *both("take", "{indices}, {axis}"),
    "np.take_along_axis({a}, {indices_along}, {same_axis})",
    *both("repeat", "{count}, {axis}"),
    "np.tile({a}, {tiles})",
    "np.roll({a}, {small}, {axis})",
    "np.diff({a}, {count}, {an_axis})",
    *each("concatenate concat stack", "np.$([{a}, {alike}, {alike}], {axis})"),
    *each("vstack hstack column_stack array", "np.$(({a}, {alike}))"),
    "np.append({a}, {alike}, {axis})",
    *each("tril triu", "np.$({a}, {small})"),
    *each("outer linalg.outer", "np.$({a}, {another})"),
    *both("copy", "{any_order}"),
    "{a}.flatten({any_order})",
    "{a}.flat[{flat_key}]",
    "{a}.imag",
    *each("conj conjugate tolist item tobytes", "{a}.$()"),
    *each("bool int float complex len list round operator.index", "$({a})"),
    *each("copy.copy copy.deepcopy", "$({a})"),
    "pickle.loads(pickle.dumps({a}))",
    "{number} in {array}",
    *each("itemsize nbytes size ndim", "{a}.$"),
    *each("zeros ones", "np.$({shape}, {dtype}, {order})"),
    "np.full({shape}, {number}, {dtype}, {order})",
    "np.full({shape_of_a}, {b})",
    *each("zeros_like ones_like", "np.$({a}, {dtype}, {any_order})", "np.$({a}, shape={shape})"),
    "np.full_like({a}, {number}, {dtype}, {any_order})",
    "np.zeros_like(np.empty({shape}, {dtype}, {order}))",
    "np.zeros_like(np.empty_like({a}, {dtype}, {any_order}))",
    "np.eye({count}, {count}, {small}, {dtype}, {order})",
    "np.identity({count}, {dtype})",
    "np.tri({count}, {count}, {small}, {dtype})",
    "np.array({host}, {dtype}, {order})",
    "np.array({host}, {any_order})",
    "np.array(np.from_dlpack({array}, copy=True))",
    "np.result_type({a}, {b})",
    "np.can_cast({a}.dtype, {a_dtype})",
    *each("finfo iinfo", "np.$({a}.dtype).max"),
]

EQUAL = [
    *ufuncs("minimum maximum fmin fmax remainder mod", "{a}, {b}"),
    *ufuncs("sign", "{a}"),
    *each("%", "{a} $ {b}", "{b} $ {a}", "{a} $= {b}"),
    *both("clip", "{bound}, {bound}"),
    "np.clip({a}, min={b})",
    *both("min max", "{axis}, {keepdims}"),
    *each("amin amax ptp nanmin nanmax median", "np.$({a}, {axis}, {keepdims})"),
    *each(
        "minimum maximum", "np.$.reduce({a}, {axis}, {keepdims})", "np.$.accumulate({a}, {an_axis})"
    ),
    "np.sort({a}, {axis})",
    "{a}.sort({an_axis})",
    "np.partition({line}, {kth})[{kth}]",
    "{line}[np.argpartition({line}, {kth})[{kth}]]",
    "{line}[{line}.argpartition({kth})[{kth}]]",
    "{line}.partition({kth}) or {line}.sort()",
    "np.unique({a}, {flag}, {flag}, {flag})",
    "np.sort(np.unique_values({a}))",
    *each("unique_all unique_inverse unique_counts", "np.$(np.nan_to_num({a}))"),
]

ROUNDED = [
    *ufuncs("exp exp2 expm1 log log2 log10 log1p sin cos tan tanh", "{a}"),
    *ufuncs("power pow floor_divide divmod", "{a}, {b}"),
    *each("** //", "{a} $ {b}", "{a} $ {exponent}", "{b} $ {a}", "{a} $= {b}"),
    "divmod({a}, {b})",
    *both("prod", "{axis}, {dtype}, {keepdims}"),
    "np.nanprod({a}, {axis}, {keepdims})",
    "np.multiply.reduce({a}, {axis})",
    *both("cumprod", "{axis}, {dtype}"),
    "np.cumulative_prod({a}, axis={an_axis})",
]

SUMMED = [
    *both("sum mean", "{axis}, {dtype}, {keepdims}") * 2,
    *each("sum mean max", "np.$({array}, {axis}, out={reduced})", "{array}.$(out={reduced})"),
    *both("var std", "{axis}, ddof={count}, {keepdims}"),
    *each("nansum nanmean", "np.$({a}, {axis}, {keepdims})"),
    *each("var std nanvar nanstd", "np.$({a}, {axis}, {ddof}, {keepdims})"),
    "np.add.reduce({a}, {axis}, {keepdims})",
    "np.add.accumulate({a}, {an_axis})",
    *both("cumsum", "{axis}, {dtype}"),
    *each("nancumsum cumulative_sum", "np.$({a}, axis={an_axis})", "np.$({a})"),
    "np.average({a}, {axis}, {keepdims})",
    "np.average({a}, {same_axis}, {weights}, {keepdims})",
    "np.quantile({a}, {shares}, {axis}, {keepdims})",
    "np.percentile({a}, {shares}, {axis}, {keepdims})",
    "np.bincount({labels}, minlength={count})",
    "np.bincount({labels}, {alike})",
    *ufuncs("logaddexp", "{a}, {b}"),
    *["{a} @ {factor}"] * 4,
    *each("matmul dot linalg.matmul", "np.$({with_axes}, {factor})"),
    "np.dot({a}, 2.5)",
    *each("{with_axes}.dot({factor}) {a}.T@{a} {a}@{a}.T {a}@={factor}", "$"),
    *each("inner vdot vecdot linalg.vecdot", "np.$({with_axes}, {alike})"),
    *both("trace", "{small}"),
    "np.linalg.trace({matrix}, offset={small})",
    "np.cov({a}, rowvar={flag}, bias={flag})",
    "np.cov({a}, {alike}, ddof={count})",
    "np.linalg.norm({a}, {axis}, {keepdims})",
    "np.linalg.norm({a}, {norm}, {axis}, {keepdims})",
    "np.linalg.vector_norm({a}, {axis}, {keepdims}, {norm})",
    "np.linalg.matrix_norm({matrix}, {keepdims}, {norm})",
    "np.arange({limit}, {dtype})",
    "np.arange({limit}, {limit}, {limit}, {dtype})",
    "np.linspace({limit}, {limit}, {count}, {flag}, {flag}, {dtype})",
]

FACTORED = [
    "np.linalg.solve({square}, {right_side})",
    *each("inv det slogdet", "np.linalg.$({square})"),
    "np.linalg.cholesky({symmetric}, upper={flag})",
    "np.linalg.eigvalsh({symmetric}, {triangle})",
    "list(map(abs, np.linalg.eigh({symmetric}, {triangle})))",
    "np.linalg.qr({conditioned}, {mode})",
    "list(map(abs, np.linalg.svd({conditioned}, full_matrices=False)))",
    "[(u.T @ u, s, vt @ vt.T) for u, s, vt in [np.linalg.svd({conditioned})]]",
    "np.linalg.svd({conditioned}, compute_uv=False)",
    *each("svdvals matrix_rank pinv", "np.linalg.$({conditioned})"),
    "np.linalg.pinv({conditioned}, {cut})",
    "np.linalg.lstsq({conditioned}, {right_side}, {cut})",
    "np.corrcoef({conditioned}, rowvar={flag})",
]

BY_AGREEMENT = {
    "exact": VIEWS + WRITES + EXACT,
    "equal": EQUAL,
    "rounded": ROUNDED,
    "summed": SUMMED,
    "factored": FACTORED,
}
