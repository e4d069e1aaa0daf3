"""How each library holds data, runs a step and waits. NumPy's way is the default."""

import functools
import importlib
import operator
from collections.abc import Callable
from typing import Any

from peer.jobs import Array, numpy
from peer.steps import Functions, Step

StepFunction = Callable[[Array, Array, Array], Array]


def functions_like_numpy(module: Any) -> Functions:
    return Functions(
        module.exp,
        module.log,
        module.sqrt,
        lambda a, axis: a.sum(axis=axis, keepdims=True),
        lambda a, axis: a.mean(axis=axis, keepdims=True),
        lambda a, axis: a.max(axis=axis, keepdims=True),
    )


class Library:
    def __init__(self, module: str = "numpy") -> None:
        self.module: Any = importlib.import_module(module)

    def functions(self) -> Functions:
        return functions_like_numpy(self.module)

    def upload(self, host: Array) -> Array:
        return self.module.asarray(host)

    def download(self, array: Array) -> Array:
        return numpy().asarray(array)

    def wait(self, array: Array) -> None:
        pass

    def trim(self) -> None:
        """Gives cached device memory back, for the other libraries."""

    def multiply(self, left: Array, right: Array) -> Array:
        """The row-major product of two host arrays, made where the library computes."""
        return self.upload(left) @ self.upload(right)

    def prepare(self, step: Step, transposed: bool) -> StepFunction:
        """If `transposed`, the function is given a row-major X', and so X is column-major."""
        function = functools.partial(step.function, self.functions())
        return (lambda x, y, w: function(x.T, y, w)) if transposed else function


class CuPy(Library):
    def __init__(self) -> None:
        super().__init__("cupy")
        self.device = self.module.cuda.Device()
        self.device.synchronize()

    def download(self, array: Array) -> Array:
        return array.get()

    def wait(self, array: Array) -> None:
        self.device.synchronize()

    def trim(self) -> None:
        self.module.get_default_memory_pool().free_all_blocks()


class PyTorch(Library):
    def __init__(self) -> None:
        super().__init__("torch")
        self.module.cuda.synchronize()

    def functions(self) -> Functions:
        return Functions(
            self.module.exp,
            self.module.log,
            self.module.sqrt,
            lambda a, axis: a.sum(axis, keepdim=True),
            lambda a, axis: a.mean(axis, keepdim=True),
            lambda a, axis: a.amax(axis, keepdim=True),
        )

    def upload(self, host: Array) -> Array:
        return self.module.from_numpy(host).cuda()

    def download(self, array: Array) -> Array:
        return array.cpu().numpy()

    def wait(self, array: Array) -> None:
        self.module.cuda.synchronize()

    def trim(self) -> None:
        self.module.cuda.empty_cache()


class Jax(Library):
    """On the platform that JAX_PLATFORMS names."""

    def __init__(self) -> None:
        super().__init__("jax")
        self.module.config.update("jax_enable_x64", True)
        self.module.devices()

    def functions(self) -> Functions:
        return functions_like_numpy(self.module.numpy)

    def upload(self, host: Array) -> Array:
        return self.module.device_put(host)

    def wait(self, array: Array) -> None:
        array.block_until_ready()

    def multiply(self, left: Array, right: Array) -> Array:
        """Element by element: XLA would tune a product first, and round float32 to 10 bits."""

        def outer_products(a: Array, b: Array) -> Array:
            return functools.reduce(operator.add, (a[:, i, None] * b[i] for i in range(len(b))))

        return self.module.jit(outer_products)(left, right)

    def prepare(self, step: Step, transposed: bool) -> StepFunction:
        return self.module.jit(super().prepare(step, transposed))


class Berth(Library):
    """Data starts in `place`. The steps are placed by the default policy."""

    def __init__(self, place: str = "gpu") -> None:
        super().__init__("berth")
        self.place = place
        if place == "gpu" and not self.module.gpu_count():
            raise OSError("no GPU")

    def functions(self) -> Functions:
        return Functions(
            self.module.exp,
            self.module.log,
            self.module.sqrt,
            lambda a, axis: a.sum(axis=axis),
            lambda a, axis: a.mean(axis=axis),
            lambda a, axis: a.max(axis=axis),
        )

    def upload(self, host: Array) -> Array:
        matrix = self.module.asmatrix(host)
        return matrix.gpu() if self.place == "gpu" else matrix

    def wait(self, array: Array) -> None:
        array.wait()

    def multiply(self, left: Array, right: Array) -> Array:
        with self.module.on(self.place):
            return super().multiply(left, right).wait()


JAX_SETTINGS = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

# Each with the environment that it needs before it is imported.
LIBRARIES: dict[str, tuple[Callable[[], Library], dict[str, str]]] = {
    "berth": (Berth, {}),
    "berth CPU": (functools.partial(Berth, "cpu"), {"BERTH_BACKEND": "none"}),
    "berth unfused": (Berth, {"BERTH_FUSE": "off"}),
    "jax.jit": (Jax, JAX_SETTINGS | {"JAX_PLATFORMS": "cuda"}),
    "jax.jit CPU": (Jax, JAX_SETTINGS | {"JAX_PLATFORMS": "cpu"}),
    "PyTorch": (PyTorch, {}),
    "CuPy": (CuPy, {}),
    "NumPy": (Library, {}),
}
