"""A factorisation in berth, in PyTorch, and in OpenBLAS."""

import contextlib
import ctypes
import functools
from collections.abc import Callable

import numpy

from peer import native
from peer.dense.data_checks import expect
from peer.dense.problems import Problem, by_bands
from peer.jobs import Array, Peer, Trial
from peer.native import Matrix, Runtime

OPENBLAS = "libopenblas.so.0"

Step = Callable[[], None]


def one_by_one(steps: list[Step]) -> Step:
    def run() -> None:
        for step in steps:
            step()

    return run


def berth_steps(problem: Problem, inputs: list[Matrix], out: list[Matrix], flags: int) -> Step:
    cell, runtime = problem.cell, inputs[0].runtime
    if cell.operation != "lu":
        name = "qr_thin" if cell.operation == "qr" else cell.operation
        return runtime.bind(name, *out, *inputs, flags)
    a, b = inputs
    lu = runtime.create(a.shape, cell.dtype, cell.row_major)
    pivots = runtime.create(b.shape, "int64", cell.row_major)
    factor = runtime.bind("lu", lu, pivots, a, flags)
    return one_by_one(
        [factor, runtime.bind("lu_solve", *out, lu, pivots, native.NO_TRANS, b, flags)]
    )


def in_berth(problem: Problem, runtime: Runtime, flags: int, resident: bool) -> Trial:
    inputs = [runtime.wrap(array) for array in problem.inputs]
    outputs = [runtime.wrap(array) for array in problem.poisoned_outputs()]
    call = berth_steps(problem, inputs, outputs, flags)

    def check(_: None) -> None:
        with contextlib.ExitStack() as stack:
            problem.check([stack.enter_context(output.reading()) for output in outputs])

    if resident:
        for matrix in inputs:
            matrix.prefetch()
        return Trial(call, one_by_one([output.wait for output in outputs]), check)
    fetch = [step for output in outputs for step in output.touching(native.READ)]
    invalidate = [step for matrix in inputs for step in matrix.touching(native.READ_WRITE)]
    return Trial(call, one_by_one(fetch), check, one_by_one(invalidate))


def torch_function(problem: Problem, peer: Peer) -> Callable[..., list[Array]]:
    linalg = peer.library.linalg

    def svd(a: Array) -> list[Array]:
        driver = "gesvd" if problem.cell.variant == "gesvd" and a.is_cuda else None
        return list(linalg.svd(a, full_matrices=False, driver=driver))

    functions: dict[str, Callable[..., list[Array]]] = {
        "cholesky": lambda a: [linalg.cholesky(a)],
        "lu": lambda a, b: [linalg.solve(a, b)],
        "qr": lambda a: list(linalg.qr(a)),
        "eigh": lambda a: list(linalg.eigh(a)),
        "svd": svd,
    }
    return functions[problem.cell.operation]


def torch_trial(problem: Problem, peer: Peer, call: Callable[[], list[Array]]) -> Trial:
    return Trial(call, peer.wait, lambda found: problem.check(list(map(peer.download, found))))


def in_torch(problem: Problem, peer: Peer) -> Trial:
    inputs = map(peer.upload, problem.inputs)
    return torch_trial(problem, peer, functools.partial(torch_function(problem, peer), *inputs))


def in_torch_from_host(problem: Problem, peer: Peer, reuses_outputs: bool) -> Trial:
    """Much of the time of .cpu() goes on touching new pages, which a reused output spares."""
    function = torch_function(problem, peer)
    outputs: list[Array] = []

    def call() -> list[Array]:
        results = function(*map(peer.upload, problem.inputs))
        if not reuses_outputs:
            return [result.cpu() for result in results]
        if not outputs:
            outputs.extend(peer.library.empty_like(result, device="cpu") for result in results)
        return [output.copy_(result) for output, result in zip(outputs, results, strict=True)]

    return torch_trial(problem, peer, call)


def openblas_threads() -> int:
    return ctypes.CDLL(OPENBLAS).openblas_get_num_threads()


def in_potrf(problem: Problem) -> Trial:
    """LAPACK reads the rows of `work` as columns, and leaves the zeros of the other triangle."""
    potrf = getattr(ctypes.CDLL(OPENBLAS), "spotrf_" if problem.a.itemsize == 4 else "dpotrf_")
    a = problem.a if problem.cell.row_major else problem.a.T
    work = numpy.empty_like(a)
    side, info = ctypes.byref(ctypes.c_int(len(a))), ctypes.c_int()

    def restore(top: int, end: int) -> None:
        work[top:end] = numpy.triu(a[top:end], top)

    def call() -> list[Array]:
        data = ctypes.c_void_p(work.ctypes.data)
        potrf(b"L", side, data, side, ctypes.byref(info), ctypes.c_size_t(1))
        expect(info.value == 0, f"info is {info.value}")
        return [work.T]

    return Trial(call, lambda: None, problem.check, lambda: by_bands(restore, len(a)))
