"""berth and its peers in one process, which measures the cells that it is given."""

import functools
import os

from peer.dense.cells import Cell, Findings, Settings
from peer.dense.data import DataBench
from peer.dense.factors import against_torch, within_a_limit
from peer.dense.placement import PlacementBench
from peer.jobs import Peer, load_peer
from peer.native import Runtime

GPU_PEERS = ["PyTorch", "CuPy"]
ON_THE_HOST = {"PyTorch": "PyTorch CPU", "CuPy": "NumPy"}  # beside a simulated GPU


class DenseRunner:
    def __init__(self, settings: Settings) -> None:
        """PyTorch comes before berth's GPU, since it must load its own build of CUDA's libraries."""
        self.settings = settings
        threads = len(os.sched_getaffinity(0))
        self.loaded = {
            name: load_peer(ON_THE_HOST[name] if settings.simulated else name, threads, 0)
            for name in GPU_PEERS
            if name in settings.libraries
        }
        self.peers = {name: peer for name, peer in self.loaded.items() if isinstance(peer, Peer)}
        self.runtime = self.start()
        self.data_bench: DataBench | None = None

    def start(self, cache: str = "empty", **options: str) -> Runtime:
        folder = str(self.settings.folder / cache)
        fixed = {"DEVICES": "0", "POLICY": "cost", "FORCE": "none", "CACHE_DIR": folder}
        runtime = Runtime(self.settings.build, **fixed, **options)
        if not runtime.start_gpus():
            raise OSError("berth has no GPU")
        return runtime

    def versions(self) -> dict[str, str]:
        return {
            name: peer if isinstance(peer, str) else f"{peer.library.__name__} {peer.version}"
            for name, peer in self.loaded.items()
        }

    def data(self, cell: Cell) -> DataBench:
        if not self.data_bench:
            self.data_bench = DataBench(self.runtime, self.peers, cell.dtype, self.settings.quick)
        return self.data_bench

    @functools.cached_property
    def placement(self) -> PlacementBench:
        """The runtime that is timed reads the file that another wrote, as a user's would."""
        if self.settings.calibrated and not any(self.settings.folder.glob("calibrated/*")):
            calibrating = self.start("calibrated")
            calibrating.call("runtime_calibrate", calibrating, None, None, None, 0)
        return PlacementBench(self.runtime, self.start("calibrated"), self.settings.quick)

    def warm(self, cell: Cell) -> None:
        self.data(cell).warm(cell)

    def wait_for_compiler(self) -> None:
        if self.data_bench:
            self.data_bench.wait_for_compiler()

    def measure(self, cell: Cell) -> Findings:
        if cell.part == "data":
            found = self.data(cell).measure(cell)
            found.complete &= len(self.peers) == len(GPU_PEERS)
            return found
        self.data_bench, quick = None, self.settings.quick
        if cell.part == "placement":
            return self.placement.measure(cell)
        if cell.variant == "limited":
            return within_a_limit(cell, self.start, "OpenBLAS" in self.settings.libraries, quick)
        return against_torch(cell, self.runtime, self.peers.get("PyTorch"), quick)

    def check_health(self) -> None:
        """Raises after a fault that leaves CUDA unusable in this process."""
        for peer in self.peers.values():
            peer.wait()
        if not self.runtime.start_gpus() or self.runtime.counter("devices_lost"):
            raise OSError("berth has lost its GPU")

    def trim(self) -> None:
        """Each library gives its cached memory back, for the others."""
        self.runtime.call("pool_trim", self.runtime.pool)
        for peer in self.peers.values():
            if peer.library.__name__ == "torch":
                peer.library.cuda.empty_cache()
            elif peer.library.__name__ == "cupy":
                peer.library.get_default_memory_pool().free_all_blocks()
