"""Serves `layers.py`: times one peer's routes through a layer. Requests and replies are lines of JSON."""

import json
import math
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import torch

import onnx_layer
import pytorch_layer
from cases import Case
from results import PYTORCH, Timing

Run = Callable[[], object]

# A route's first run compiles kernels and touches new memory, so it is judged leniently.
FIRST_RUN_FACTOR = 3
FIRST_RUN_ALLOWANCE_MS = 100
TRIAL_SECONDS = 0.01
CONTENDER_FACTOR = 1.3
WARM_UP_SHARE = 0.2
BANDWIDTH_BYTES = 1 << 29


def times_ms(run: Run, seconds: float) -> list[float]:
    """Of one run or more."""
    times: list[float] = []
    begun = time.perf_counter()
    while not times or time.perf_counter() - begun < seconds:
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def trial_ms(run: Run, best_ms: float) -> float:
    """The best of a few runs, since noise only adds. For a route that plainly loses, when it was given up."""
    limit_ms = FIRST_RUN_FACTOR * best_ms + FIRST_RUN_ALLOWANCE_MS
    try:
        with pytorch_layer.time_limit(limit_ms / 1e3):
            [first_ms] = times_ms(run, 0)
    except TimeoutError:
        return limit_ms
    return first_ms if first_ms > limit_ms else min(first_ms, *times_ms(run, TRIAL_SECONDS))


class Peer:
    def __init__(self, name: str, threads: int) -> None:
        self.name, self.threads = name, threads
        self.timings: list[Timing] = []
        self.contenders: list[tuple[Timing, Run]] = []

    def start(self) -> dict[str, str]:
        """Returns the versions."""
        return pytorch_layer.start(self.threads) if self.name == PYTORCH else onnx_layer.VERSIONS

    def bandwidth(self) -> float:
        """The GB/s at which the threads read a buffer that is larger than the caches."""
        buffer = torch.ones(BANDWIDTH_BYTES // 4)
        return BANDWIDTH_BYTES / min(times_ms(buffer.sum, 0.2)) / 1e6

    def trial(self, case: dict[str, Any], lengths: list[int], precisions: Sequence[str], splits_apart: bool) -> None:
        """Tries every route of a new case, and keeps those that might win.

        With `splits_apart`, routes that split the batch do not compete with those that take it whole.
        """
        self.timings, self.contenders = [], []
        shape, lengths = Case(**case), sorted(lengths, reverse=True)
        best_ms: defaultdict[tuple[str, bool], float] = defaultdict(lambda: math.inf)

        def league(timing: Timing) -> tuple[str, bool]:
            return timing.precision, splits_apart and timing.is_split

        for precision in precisions:
            if self.name == PYTORCH:
                routes = pytorch_layer.routes(shape, lengths, precision)
            else:
                routes = onnx_layer.routes(shape, lengths, self.threads)
            for route, run in routes:
                timing = Timing(self.name, precision, route)
                timing.trial_ms = trial_ms(run, best_ms[league(timing)])
                best_ms[league(timing)] = min(best_ms[league(timing)], timing.trial_ms)
                self.timings.append(timing)
                self.contenders.append((timing, run))
        self.contenders = [
            (timing, run)
            for timing, run in self.contenders
            if timing.trial_ms <= CONTENDER_FACTOR * best_ms[league(timing)]
        ]

    def turn(self, seconds: float) -> None:
        """Times the contenders for one round. Those of a precision share `seconds`."""
        sharers = Counter(timing.precision for timing, _ in self.contenders)
        for timing, run in self.contenders:
            share = seconds / sharers[timing.precision]
            if timing.trial_ms / 1e3 < seconds:  # A longer run hardly notices cold caches.
                times_ms(run, WARM_UP_SHARE * share)
            timing.rounds_ms.append(statistics.median(times_ms(run, share)))

    def results(self) -> list[dict[str, Any]]:
        return [asdict(timing) for timing in self.timings]


if __name__ == "__main__":
    peer = Peer(sys.argv[1], int(sys.argv[2]))
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(peer, method)(**arguments)), flush=True)
