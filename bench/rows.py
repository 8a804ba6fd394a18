# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What is measured, beside which peer, and against which target."""
from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

from probes import Probe, Verbena, ucx

MIB = 1 << 20


@dataclass(frozen=True)
class Row:
    """The bounds are on ours divided by the peer's, or on ours where there is no peer."""

    name: str
    unit: str
    ours: Probe
    peer: Probe | None = None
    at_least: float = 0
    at_most: float = math.inf


def all_rows(build: Path) -> list[Row]:
    direct, no_direct = Verbena(build), Verbena(build, direct=False)
    small, large = 200_000, 2_000  # iterations

    rows = [
        Row("latency-8B", "us", direct.perftest("ib_send_lat", 8, small, "t_typical[usec]"),
            ucx("tag_lat", 8, small, "50.0_percentile_lat"), at_most=1.5),
    ]

    rate = "MsgRate[Mpps]"
    ours = direct.perftest("ib_send_bw", 8, 5 * small, rate)
    rows += [
        Row("rate-8B", "M/s", ours, ucx("tag_bw", 8, 5 * small, "overall_mr", 1e-6), at_least=0.7),
        Row("rate-8B-no-direct", "M/s", no_direct.perftest("ib_send_bw", 8, 5 * small, rate), ours,
            at_least=0.7),
    ]

    bandwidth = "BW average[MB/sec]"
    peer = ucx("tag_bw", MIB, large, "overall_bw")
    for operation in "send", "write", "read":
        ours = direct.perftest(f"ib_{operation}_bw", MIB, large, bandwidth)
        copied = no_direct.perftest(f"ib_{operation}_bw", MIB, large, bandwidth)
        rows += [
            Row(f"{operation}-1MiB", "MiB/s", ours, peer, at_least=1),
            Row(f"{operation}-1MiB-no-direct", "MiB/s", copied, ours, at_least=0.7),
        ]

    # One call for each message would make the ratio about 100.
    return rows + [
        Row("system-calls", "calls", direct.system_calls(100_000), direct.system_calls(1_000),
            at_most=2),
        Row("idle", "% of a core", direct.idle(), at_most=0.1),
    ]
