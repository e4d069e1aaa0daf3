"""The single operations of harness/single.c in PyTorch, on data that is made on the GPU."""

import functools
import math
from collections.abc import Callable
from typing import Any

from peer.jobs import AXES, Array, Job, Peer, Trial, numpy

# Far above the rounding of a term, none of which is far above 1.
TOLERANCES = {"float64": 1e-10, "float32": 2e-6}


@functools.lru_cache(maxsize=1)
def numbers(peer: Peer, dtype: str, count: int) -> Array:
    like = peer.upload(numpy().empty(1, dtype))
    return like.new_empty(count).uniform_(-1, 1)


def operands(torch: Any, job: Job, x: Array) -> tuple[Callable[..., Array], list[Array]]:
    def vector(*shape: int) -> Array:
        return x.new_empty(shape).uniform_(0.5, 1.5)

    if job.axis:
        function = getattr(torch, {"max": "amax"}.get(job.operation, job.operation))
        return functools.partial(function, dim=AXES[job.axis]), [x]
    return {
        "X-row": lambda: (torch.sub, [x, vector(1, job.n)]),
        "X/column": lambda: (torch.div, [x, vector(job.m, 1)]),
        "exp": lambda: (torch.exp, [x]),
        "square": lambda: (torch.square, [x]),
        "Xv": lambda: (torch.mv, [x, vector(job.n)]),
        "X'v": lambda: (torch.mv, [x.T, vector(job.m)]),
    }[job.operation]()


def last_element(job: Job, x: Array, v: Array) -> tuple[float, int]:
    """The result's last element, in float64 from one line of X, and how many terms it sums."""
    line = (x[:, -1] if job.axis == "col" or job.operation == "X'v" else x[-1]).double()
    if job.axis:
        return float(getattr(line, job.operation)()), len(line) if job.operation == "sum" else 1
    if job.operation in ("Xv", "X'v"):
        return float((line * v.double()).sum()), len(line)
    a, b = float(line[-1]), float(v[-1, -1])
    return {"X-row": a - b, "X/column": a / (b or 1), "exp": math.exp(a), "square": a * a}[
        job.operation
    ], 1


def single(peer: Peer, job: Job) -> Trial:
    """Writes into an output made beforehand, as berth does."""
    flat = numbers(peer, job.dtype, job.m * job.n)
    x = flat.view(job.m, job.n) if job.row_major else flat.view(job.n, job.m).T
    function, inputs = operands(peer.library, job, x)
    out = function(*inputs).fill_(math.nan)

    def check(result: Array) -> None:
        expected, terms = last_element(job, x, inputs[-1])
        found = float(result[(-1,) * result.ndim])
        if not abs(found - expected) <= TOLERANCES[job.dtype] * terms:
            raise ArithmeticError(f"wrong result: {found}, not {expected}")

    return Trial(functools.partial(function, *inputs, out=out), peer.wait, check)
