"""berth-bench's jobs in PyTorch, CuPy and NumPy, each written as its own users would for speed."""

import functools
import importlib
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

Array = Any  # of whichever library

# These match harness/operations.c, harness/work.h and suites/programs.c.
REDUCTION_RADIUS = 1e-4
SCALE_FACTOR = 0.75
RIDGE_STEPS = 50
RIDGE_PENALTY = 0.1

AXES = {"all": None, "row": 1, "col": 0}
TOLERANCE = 1e-7
FILL_CHUNK_ELEMENTS = 1 << 22


@dataclass(frozen=True)
class Job:
    operation: str
    axis: str
    m: int
    n: int
    dtype: str = "float64"
    row_major: bool = True


@dataclass(frozen=True)
class Peer:
    library: Any
    version: str
    upload: Callable[[Array], Array]
    download: Callable[[Array], Array]
    wait: Callable[[], None]


@dataclass(frozen=True)
class Trial:
    call: Callable[[], Array]
    wait: Callable[[], None]
    check: Callable[[Array], None]
    prepare: Callable[[], None] = lambda: None  # before each sample, off the clock


def numpy() -> Any:
    """Imported late, so that a missing NumPy is reported like any other peer."""
    return importlib.import_module("numpy")


def load_torch(device: str, threads: int) -> Peer:
    torch = importlib.import_module("torch")
    torch.set_num_threads(threads)
    torch.ones(1, device=device)
    return Peer(
        torch,
        str(torch.__version__),
        lambda host: torch.from_numpy(host).to(device),
        lambda tensor: tensor.cpu().numpy(),
        (lambda: None) if device == "cpu" else functools.partial(torch.cuda.synchronize, device),
    )


def load_peer(name: str, threads: int, ordinal: int) -> Peer | str:
    """Returns the peer, or why it cannot be used."""
    try:
        host = numpy()
        if name == "NumPy":
            return Peer(host, host.__version__, host.asarray, host.asarray, lambda: None)
        if name == "CuPy":
            cupy = importlib.import_module("cupy")
            device = cupy.cuda.Device(ordinal)
            device.use()
            return Peer(cupy, cupy.__version__, cupy.asarray, cupy.asnumpy, device.synchronize)
        return load_torch("cpu" if name == "PyTorch CPU" else f"cuda:{ordinal}", threads)
    except Exception as error:  # noqa: BLE001 - each library has its own errors for a missing GPU
        return f"missing ({error})"


def draw_uniform(count: int, centre: float, radius: float) -> Array:
    values = numpy().empty(count)

    def fill(start: int) -> None:
        chunk = values[start : start + FILL_CHUNK_ELEMENTS]
        numpy().random.default_rng([count, start]).random(out=chunk)
        chunk *= 2 * radius
        chunk += centre - radius

    with ThreadPoolExecutor() as threads:
        list(threads.map(fill, range(0, count, FILL_CHUNK_ELEMENTS)))
    return values


uniform = functools.lru_cache(maxsize=2)(draw_uniform)


def terms(count: int) -> Array:
    """Shapes with as many elements share one buffer, on the host and in each peer."""
    return uniform(count, 1.0, REDUCTION_RADIUS)


@functools.lru_cache(maxsize=2)
def resident_terms(peer: Peer, count: int) -> Array:
    return peer.upload(terms(count))


def expect_close(found: float, expected: float) -> None:
    if not math.isclose(found, expected, rel_tol=TOLERANCE):
        raise ArithmeticError(f"wrong result: {found}, not {expected}")


@functools.cache
def reduce_first_line(operation: str, count: int, length: int, stride: int) -> float:
    line = terms(count)[: length * stride : stride]
    if operation == "sumsq":
        return float(numpy().einsum("i,i", line, line))
    return float(line.var(ddof=1) if operation == "var" else getattr(line, operation)())


def check_reduction(job: Job, result: Array) -> None:
    count = job.m * job.n
    line = {"all": (count, 1), "row": (job.n, 1), "col": (job.m, job.n)}[job.axis]
    expect_close(float(result.ravel()[0]), reduce_first_line(job.operation, count, *line))


def torch_reduction(torch: Any, operation: str, x: Array, axis: int | None) -> Callable[[], Array]:
    """Writes into an output made beforehand, as berth does."""
    if axis is None:
        x, axis = x.view(-1), 0
    out = x.new_empty(x.shape[:axis] + x.shape[axis + 1 :])
    if operation == "sumsq" and x.ndim == 1:
        return lambda: torch.dot(x, x, out=out)
    if operation == "sumsq":
        return lambda: torch.linalg.vector_norm(x, dim=axis, out=out).square_()
    function = getattr(torch, {"min": "amin", "max": "amax"}.get(operation, operation))
    return lambda: function(x, dim=axis, out=out)


def cupy_reduction(cupy: Any, operation: str, x: Array, axis: int | None) -> Callable[[], Array]:
    if operation == "sumsq" and axis is None:
        return lambda: cupy.dot(x.ravel(), x.ravel())
    if operation == "sumsq":
        kernel = cupy.ReductionKernel("T x", "T y", "x * x", "a + b", "y = a", "0", "sumsq")
        return lambda: kernel(x, axis=axis)
    if operation == "var":
        return lambda: x.var(axis=axis, ddof=1)
    return functools.partial(getattr(x, operation), axis=axis)


def reduction(peer: Peer, job: Job) -> Trial:
    count = job.m * job.n
    x = resident_terms(peer, count).reshape(job.m, job.n)
    make = torch_reduction if peer.library.__name__ == "torch" else cupy_reduction
    call = make(peer.library, job.operation, x, AXES[job.axis])
    return Trial(call, peer.wait, functools.partial(check_reduction, job))


def elementwise(peer: Peer, job: Job) -> Trial:
    torch = peer.library
    a = resident_terms(peer, job.m * job.n).reshape(job.m, job.n)
    b = a * 3
    out = a.new_empty((job.n, job.m) if job.operation == "transpose" else a.shape)
    calls: dict[str, tuple[Callable[[], Array], float]] = {
        "add": (lambda: torch.add(a, b, out=out), 4),
        "scale": (lambda: torch.mul(a, SCALE_FACTOR, out=out), SCALE_FACTOR),
        "add_scaled": (lambda: torch.add(a, b, alpha=SCALE_FACTOR, out=out), 1 + 3 * SCALE_FACTOR),
        "transpose": (lambda: out.copy_(a.T), 1),
    }
    call, multiple = calls[job.operation]

    def check(result: Array) -> None:
        like_a = result.T if job.operation == "transpose" else result
        expect_close(float(like_a[-1, 0]), multiple * float(a[-1, 0]))

    return Trial(call, peer.wait, check)


def ridge(peer: Peer, job: Job) -> Trial:
    """The steps of submit_ridge in programs.c, from host data to a host result."""
    host_x = uniform(job.m * job.n, 0.0, 1.0).reshape(job.m, job.n)
    host_y = uniform(job.m, 0.0, 1.0)
    penalty = RIDGE_PENALTY * (job.m + job.n)

    def call() -> Array:
        x, y = peer.upload(host_x), peer.upload(host_y)
        residual = x.T @ y
        weights = peer.library.zeros_like(residual)
        direction = residual + weights
        norm = residual @ residual
        for steps_left in reversed(range(min(RIDGE_STEPS, job.n))):
            image = x.T @ (x @ direction)
            image += penalty * direction
            ratio = norm / (direction @ image)
            weights += ratio * direction
            if not steps_left:
                break
            residual -= ratio * image
            norm, last_norm = residual @ residual, norm
            direction = residual + norm / last_norm * direction
        return peer.download(weights)

    def check(weights: Array) -> None:
        expect_close(host_x[:, 0] @ (host_y - host_x @ weights), penalty * weights[0])

    return Trial(call, peer.wait, check)


def prepare(peer: Peer, job: Job) -> Trial:
    if job.operation == "ridge":
        return ridge(peer, job)
    return reduction(peer, job) if job.axis else elementwise(peer, job)
