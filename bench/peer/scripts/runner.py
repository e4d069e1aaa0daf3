"""Times whole scripts in one library, from host data to a host result."""

import functools
import importlib
import os
import time
from typing import Any

from peer.jobs import numpy
from peer.libraries import CuPy, Library
from peer.runner import Outcome, run_until_compiled
from peer.scripts.programs import SCRIPTS, Inputs, Result, Shape, load
from peer.timing import settle, summarise, wants_more

BUDGET_SECONDS = 0.1
WARM_UP_SECONDS = 10  # after which no further round of the scripts begins


class Runner:
    def __init__(self, library: Library, shape: Shape, quick: bool) -> None:
        self.library, self.quick = library, quick
        self.inputs = Inputs(shape)
        self.functions = {script: load(script, library.module.__name__) for script in SCRIPTS}

    def version(self) -> str:
        return str(self.library.module.__version__)

    def download(self, value: Any) -> Any:
        is_array = isinstance(value, self.library.module.ndarray)
        return numpy().asarray(self.library.download(value) if is_array else value)

    def run(self, script: str) -> tuple[float, Result]:
        function, arguments = self.functions[script], self.inputs.of(script)
        start = time.perf_counter()
        result = {name: self.download(value) for name, value in function(*arguments).items()}
        return time.perf_counter() - start, result

    def call_once(self, script: str) -> Outcome:
        seconds, result = self.run(script)
        return Outcome(summarise([seconds], 1), result)

    def measure(self, script: str) -> Outcome:
        seconds, result = self.run(script)
        samples = [seconds]
        while not self.quick and wants_more(samples, BUDGET_SECONDS):
            samples.append(self.run(script)[0])
        if not self.quick:
            settle()
        return Outcome(summarise(samples, 1), result)


class BerthRunner(Runner):
    """Also refuses a run that left work to NumPy or passed the limit, and waits for the compiler."""

    def __init__(self, shape: Shape, quick: bool, limit_bytes: int | None) -> None:
        if limit_bytes:
            os.environ["BERTH_MEMORY_LIMIT"] = str(limit_bytes)
        self.berth: Any = importlib.import_module("berth")
        self.gpus, self.limit_bytes = self.berth.gpu_count(), limit_bytes
        super().__init__(Library("berth.numpy"), shape, quick)

    def version(self) -> str:
        return str(self.berth.__version__)

    def has_real_gpu(self) -> bool:
        return bool(self.gpus) and os.environ.get("BERTH_BACKEND") != "sim"

    def run(self, script: str) -> tuple[float, Result]:
        before = dict(self.library.module.fallbacks())
        timed = super().run(script)
        self.berth.wait()
        if names := [name for name, _ in self.library.module.fallbacks().items() - before.items()]:
            raise RuntimeError(f"fell back to NumPy: {', '.join(sorted(names))}")
        return timed

    def wait_for_compiler(self, scripts: list[str]) -> None:
        if self.has_real_gpu() and not self.quick:
            calls = [functools.partial(self.run, script) for script in scripts]
            run_until_compiled(calls, self.berth.counters, WARM_UP_SECONDS)

    def measure(self, script: str) -> Outcome:
        before = self.berth.counters()
        outcome = super().measure(script)
        after = self.berth.counters()
        if self.limit_bytes and after["peak_device_bytes"] > self.limit_bytes:
            raise RuntimeError(f"held {after['peak_device_bytes']} bytes, which is over the limit")
        uploaded = (after["bytes_to_device"] - before["bytes_to_device"]) / outcome.timing[
            "samples"
        ]
        notes = [f"uploads {uploaded / self.inputs.shape.size_bytes:.1f} X"] * bool(self.gpus)
        notes += ["still compiling"] * (after["kernels_compiled"] > before["kernels_compiled"])
        return Outcome(outcome.timing, outcome.values, ", ".join(notes))


def runner_for(library: str, shape: Shape, quick: bool, limit_bytes: int | None = None) -> Runner:
    if library == "berth":
        return BerthRunner(shape, quick, limit_bytes)
    return Runner(CuPy() if library == "CuPy" else Library(), shape, quick)
