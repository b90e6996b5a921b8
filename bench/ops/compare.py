"""Checks Ingot's operations, and times them beside their peers.

The exit status is 1 if a result is wrong; a missed target does not change it.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib
import json
import pkgutil
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

# PyTorch takes seconds to import, so whatever uses it waits until the arguments are known good.
if TYPE_CHECKING:
    from harness import Case
    from measure import Measurement

FOLDER = Path(__file__).resolve().parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, the GPU if any")
    parser.add_argument("--filter", type=re.compile, default="", metavar="REGEX")
    parser.add_argument("--check-only", action="store_true", help="time nothing")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--program", type=Path, help="the path of ingot-op-bench")
    arguments = parser.parse_args()
    usual = [FOLDER.parents[1] / folder / "ingot-op-bench" for folder in ("bin", "build/bin")]
    candidates = [arguments.program.resolve()] if arguments.program else usual
    arguments.program = next((path for path in candidates if path.is_file()), None)
    if arguments.program is None:
        parser.error(f"there is no {' or '.join(map(str, candidates))}")
    return arguments


def keep_freed_memory() -> None:
    """Ingot reuses its memory. By default glibc would make the peers fault in each result anew."""
    trim_threshold, most_mappings = -1, -4
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(most_mappings, 0)


def all_cases(device: str) -> Iterator[Case]:
    for module in pkgutil.iter_modules([str(FOLDER / "cases")]):
        yield from importlib.import_module(f"cases.{module.name}").cases(device)


def describe_time(case: Case, seconds: float) -> str:
    text = f"{seconds * 1e6:,.1f} us"
    if case.flops:
        return f"{text}, {case.flops / seconds / 1e12:.3g} TFLOP/s"
    return f"{text}, {case.bytes / seconds / 1e9:,.1f} GB/s" if case.bytes else text


def report(case: Case, measurement: Measurement) -> dict[str, object]:
    """Prints the rest of the case's line, and returns its record."""
    seconds, peers = measurement.ingot, measurement.peers
    if seconds is None:
        print("correct")
        return {}
    record: dict[str, object] = {"seconds": seconds, "peers": peers}
    record |= {"bytes": case.bytes, "flops": case.flops, "target": case.target}
    rival = case.versus or min(peers, key=peers.__getitem__, default=None)
    if rival is None or rival not in peers:
        verdict = "no peer to compare with"
    else:
        ratio = peers[rival] / seconds
        record |= {"versus": rival, "ratio": ratio}
        verdict = f"{ratio:.2f}x {rival}"
        if case.target is not None:
            record["met"] = ratio >= case.target
            verdict += f", target {case.target:g}x: {'met' if record['met'] else 'MISSED'}"
    if measurement.copy and case.bandwidth_target:
        share = measurement.copy / seconds
        record |= {"bandwidth": share, "bandwidth_target": case.bandwidth_target}
        outcome = "met" if share >= case.bandwidth_target else "MISSED"
        verdict += f"; {share:.2f}x a copy, target {case.bandwidth_target:g}x: {outcome}"
    print(verdict)
    for name, time in {"Ingot": seconds, **peers}.items():
        print(f"    {name:<20} {describe_time(case, time)}")
    for name, reason in measurement.peer_failures.items():
        print(f"    {name:<20} skipped: {reason}")
    return record


def main() -> int:
    arguments = parse_arguments()
    keep_freed_memory()
    import torch

    from measure import Failure, measure

    device = arguments.device or ("gpu" if torch.cuda.is_available() else "cpu")
    if device == "gpu" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU")
    cases = [case for case in all_cases(device) if arguments.filter.search(case.name)]
    if not cases:
        sys.exit(f"no case on the {device} matches {arguments.filter.pattern}")

    records: list[dict[str, object]] = []
    for case in cases:
        print(f"{device}/{case.name}: ", end="", flush=True)
        try:
            record = report(case, measure(arguments.program, case, device, arguments.check_only))
        except Failure as failure:
            print(f"FAILED: {failure}")
            record = {"failure": str(failure)}
        records.append({"name": case.name, "device": device, **record})
        if arguments.json:
            arguments.json.write_text(json.dumps(records, indent=2) + "\n")
    return int(any("failure" in record for record in records))


if __name__ == "__main__":
    sys.exit(main())
