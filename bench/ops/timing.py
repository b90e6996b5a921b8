"""Times a peer by the method, and with the numbers, that main.cpp uses for Ingot."""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch

WARM_UP_SECONDS = 0.03
MOST_WARM_UP_CALLS = 1 << 16
BATCH_SECONDS = 0.01
TOTAL_SECONDS = 0.15
FEWEST_BATCHES = 3
MOST_BATCHES = 15


def _record_event() -> Any:
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def _time_batches(device: str, call: Callable[[], object], batches: int, calls: int) -> list[float]:
    """Seconds per call in each batch. Nothing waits between batches, so the device stays busy."""
    mark: Callable[[], Any] = _record_event if device == "gpu" else time.perf_counter
    call()
    marks = [mark()]
    for _ in range(batches):
        for _ in range(calls):
            call()
        marks.append(mark())
    if device == "cpu":
        return [(end - start) / calls for start, end in pairwise(marks)]
    torch.cuda.synchronize()
    return [start.elapsed_time(end) / 1e3 / calls for start, end in pairwise(marks)]


def median_seconds(device: str, call: Callable[[], object]) -> float:
    call()
    calls = 1
    while True:
        estimate = max(_time_batches(device, call, 1, calls)[0], 1e-8)
        calls *= 2
        if calls * estimate >= WARM_UP_SECONDS or calls > MOST_WARM_UP_CALLS:
            break
    calls = max(1, int(BATCH_SECONDS / estimate))
    batches = min(max(int(TOTAL_SECONDS / (calls * estimate)), FEWEST_BATCHES), MOST_BATCHES)
    return sorted(_time_batches(device, call, batches, calls))[batches // 2]
