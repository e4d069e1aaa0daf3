"""The valid calls that may go to NumPy: the C API cannot express them, or they are too odd."""

import re

from numpy_agreement import largest
from numpy_support import np
from numpy_twins import is_held

ALWAYS = [
    r"(sum|prod|mean|arange|linspace|reciprocal|pow|power)\(.*dtype=(int|np.dtype)",
    r"divmod.*dtype",
    r"putmask.*numpy\.",
    r"flat.* = ",
    r"\[None, .*\.\.\., ",
    r"full\(\(\)",
    r"diff\(\w+, 0",
    r"tolist.*2\*\*|2\*\*.*tolist",
]


def may_fall_back(text, selected_axes, inputs, results):
    arrays = [each for each in results if isinstance(each, np.ndarray | np.generic)]
    if selected_axes > 2 or not all(map(is_held, arrays)):
        return True
    first, dtypes = inputs[0] if inputs else np.zeros(1), {each.dtype.name for each in inputs}
    operands = inputs[: -1 - ("where=" in text) if "out=" in text else None]
    is_whole = not any(each.dtype.kind == "f" for each in operands)
    has_integers = dtypes != {"bool"} or re.search(r"(^|[ (])\(-?[\d(]|int", text)
    narrows = len(dtypes) > 1 or re.search(r"\d[.e]|nan|inf" if is_whole else "1e300", text)
    conditions = {
        "|".join(ALWAYS): True,
        r"[&|^]|bitwise": has_integers,
        r"@|matmul|dot|inner|pow|\*\*|prod|multiply.reduce|reciprocal|round": is_whole,
        r"(sum|mean|max)\(.*out=": len(dtypes) > 1 or is_whole,
        r"out=|add.at|quantile|percentile": first.dtype == bool,
        r"add.at": narrows,
        r"axis|\[|argsort|argwhere|cov|copyto|diff|median|ntile|\.reduce": not first.ndim,
        r"\[|linalg|partition|unique|take|bincount|cov|corr|median|ntile|average": not first.size,
        r"\] = [vd]": inputs and inputs[-1].ndim > selected_axes,
        r"rowvar=False": first.shape[:1] == (1,),
        r"average": largest(inputs) > 1e15,
        r"linalg": not all(np.isfinite(each).all() for each in inputs),
    }
    return any(holds and re.search(calls, text) for calls, holds in conditions.items())
