"""Ridge regression from Python, host data to host result: berth against its peers.

usage: python_ridge.py [ROWSxCOLS...]
"""

import os
import statistics
import sys
import time
from collections.abc import Callable

import berth
from peer import jobs
from peer.jobs import Array, Job, Peer, Trial
from peer.tally import SkippedWorkError, every_call_runs

SIZES = ["2000x50", "500000x500"]
PEERS = ["NumPy", "CuPy", "PyTorch"]
SECONDS_A_LIBRARY = 1.0
LEAST_RUNS = 3


def ridge_in_berth(job: Job) -> Callable[[], Array]:
    """The steps of jobs.ridge, in which vectors are columns."""
    host_x = jobs.uniform(job.m * job.n, 0.0, 1.0).reshape(job.m, job.n)
    host_y = jobs.uniform(job.m, 0.0, 1.0)
    penalty = jobs.RIDGE_PENALTY * (job.m + job.n)

    def call() -> Array:
        x, y = berth.asmatrix(host_x), berth.asmatrix(host_y)
        direction = residual = x.T @ y
        weights = berth.zeros(job.n)
        norm = residual.sumsq()
        for steps_left in reversed(range(min(jobs.RIDGE_STEPS, job.n))):
            image = x.T @ (x @ direction) + penalty * direction
            ratio = norm / (direction.T @ image)
            weights += ratio * direction
            if not steps_left:
                break
            residual -= ratio * image
            norm, last_norm = residual.sumsq(), norm
            direction = residual + norm / last_norm * direction
        return weights.numpy()[:, 0]

    return call


def median_ms(trial: Trial) -> float:
    """After one run to warm up. A run of over a second is timed only once."""
    trial.check(trial.call())
    runs: list[float] = []
    while sum(runs) < SECONDS_A_LIBRARY or (len(runs) < LEAST_RUNS and max(runs) < 1):
        start = time.perf_counter()
        trial.call()
        runs.append(time.perf_counter() - start)
    return 1000 * statistics.median(runs)


def compare(size: str, peers: dict[str, Peer]) -> str:
    rows, cols = map(int, size.split("x"))
    job = Job("ridge", "", rows, cols)
    trials = {name: jobs.ridge(peer, job) for name, peer in peers.items()}
    with every_call_runs(berth.counters, may_fuse=True):
        own_ms = median_ms(Trial(ridge_in_berth(job), berth.wait, trials["NumPy"].check))
    times = {name: median_ms(trial) for name, trial in trials.items()}
    ratio = min(times.values()) / own_ms
    cells = ", ".join(f"{name} {ms:.2f}" for name, ms in times.items())
    return f"ridge {size} (ms): berth {own_ms:.2f}, {cells}; {ratio:.2f}x the fastest"


def main() -> None:
    print(f"berth has {berth.gpu_count()} GPU contexts")
    peers = {}
    for name in PEERS:
        peer = jobs.load_peer(name, len(os.sched_getaffinity(0)), 0)
        if isinstance(peer, str):
            print(f"{name}: {peer}")
        else:
            peers[name] = peer
    for size in sys.argv[1:] or SIZES:
        try:
            print(compare(size, peers), flush=True)
        except SkippedWorkError as error:
            sys.exit(f"ridge {size} failed: {error}")


if __name__ == "__main__":
    main()
