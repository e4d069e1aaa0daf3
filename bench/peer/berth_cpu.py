"""berth's CPU reductions on a peer's own array, through the C interface.

Both run at the speed of the host's memory, which differs between buffers and drifts by more than
they do. So they are compared on one array, in turns.
"""

from pathlib import Path

from peer.jobs import Array, Job, Trial, check_reduction, numpy, terms
from peer.native import AXES, FORCE_CPU, REDUCTIONS, Runtime


class BerthCpu(Runtime):
    def __init__(self, bench_program: str) -> None:
        """Takes the library beside `bench_program`, or else the system's. Raises OSError."""
        super().__init__(Path(bench_program).resolve().parent.parent)

    def reduction(self, job: Job) -> Trial:
        result = numpy().full(
            (job.m if job.axis == "row" else 1, job.n if job.axis == "col" else 1), numpy().nan
        )
        x, out = self.wrap(terms(job.m * job.n).reshape(job.m, job.n)), self.wrap(result)
        reduce = self.bind("reduce", out, REDUCTIONS[job.operation], AXES[job.axis], x, FORCE_CPU)

        def call() -> Array:
            reduce()
            out.wait()
            return result

        return Trial(call, lambda: None, lambda found: check_reduction(job, found))
