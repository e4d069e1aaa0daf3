"""Times a factorisation of host data in each forced place and by `cost`, as suites/cell.c does."""

from peer.dense.cells import Cell, Findings
from peer.dense.factor_trials import in_berth
from peer.dense.problems import Problem
from peer.jobs import Trial
from peer.native import AUTO, FORCE_CPU, FORCE_GPU, Runtime
from peer.tally import every_call_runs
from peer.timing import Timing, sample_in_turns, settle, summarise, time_batch

BUDGET_SECONDS, QUICK_BUDGET_SECONDS = 0.03, 1e-6
LEARNING_RUNS, LEARNING_SECONDS = 8, 0.25
SLOW_SECONDS = 0.25  # a run on the CPU that takes longer is not repeated


class PlacementBench:
    """`cost` has a runtime of its own, so it learns nothing from the forced runs."""

    def __init__(self, forced: Runtime, by_cost: Runtime, quick: bool) -> None:
        self.forced, self.by_cost, self.quick = forced, by_cost, quick
        self.budget_seconds = QUICK_BUDGET_SECONDS if quick else BUDGET_SECONDS

    def let_learn(self, trial: Trial) -> tuple[float, bool]:
        """The last run's time, and whether it used a GPU. The first is cold, and teaches nothing."""
        taken: list[float] = []
        while (
            len(taken) < (1 if self.quick else LEARNING_RUNS) and sum(taken[1:]) < LEARNING_SECONDS
        ):
            before = self.by_cost.counter("ops_gpu")
            taken.append(time_batch(trial, 1))
        return taken[-1], self.by_cost.counter("ops_gpu") > before

    def time_on_cpu(self, trials: dict[str, Trial], seconds: dict[str, float]) -> dict[str, Timing]:
        slow = {
            name: summarise([seconds[name]], 1) for name in trials if seconds[name] > SLOW_SECONDS
        }
        rest = {name: trial for name, trial in trials.items() if name not in slow}
        return slow | sample_in_turns(rest, self.budget_seconds)

    def time_all(self, berth: Trial, cpu: Trial, gpu: Trial) -> Findings:
        """The two sides run apart, because OpenBLAS's spinning threads would slow the copies."""
        time_batch(gpu, 1)
        seconds, used_gpu = self.let_learn(berth)
        on_cpu, on_gpu = {"CPU": cpu}, {"GPU": gpu}
        (on_gpu if used_gpu else on_cpu)["berth"] = berth
        times = self.time_on_cpu(on_cpu, {"berth": seconds, "CPU": time_batch(cpu, 1)})
        if not self.quick:
            settle()
        for trial in on_gpu.values():
            time_batch(trial, 1)
        times |= sample_in_turns(on_gpu, self.budget_seconds)
        in_order = {name: times[name] for name in ("berth", "CPU", "GPU")}
        return Findings(in_order, ["on the GPU" if used_gpu else "on the CPU"])

    def measure(self, cell: Cell) -> Findings:
        problem = Problem(cell)
        places = (self.by_cost, AUTO), (self.forced, FORCE_CPU), (self.forced, FORCE_GPU)
        trials = [in_berth(problem, runtime, flags, resident=False) for runtime, flags in places]
        with (
            every_call_runs(self.by_cost.counters, may_fuse=True),
            every_call_runs(self.forced.counters, may_fuse=True),
        ):
            found = self.time_all(*trials)
        for trial in trials:
            trial.check(None)
        return found
