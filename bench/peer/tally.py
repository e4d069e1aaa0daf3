"""Checks that berth ran every call that was timed, as harness/tally.c does."""

import contextlib
from collections.abc import Callable, Iterator, Mapping


class SkippedWorkError(Exception):
    """berth dropped or fused timed calls, so the time is for less work than was asked."""


@contextlib.contextmanager
def every_call_runs(counters: Callable[[], Mapping[str, int]], may_fuse: bool) -> Iterator[None]:
    """Goes around the clock, never inside it: reading a counter makes berth place its calls."""
    before = counters()
    yield
    after = counters()
    for fate in ["dropped"] if may_fuse else ["dropped", "fused"]:
        if count := after[f"ops_{fate}"] - before[f"ops_{fate}"]:
            raise SkippedWorkError(
                f"the measured calls did not all run: berth {fate} {count} of them (ops_{fate})"
            )
