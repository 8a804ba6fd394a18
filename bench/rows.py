# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What is measured, beside which peer, and against which target."""
from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

from probes import Probe, Stack, on_one_cpu, ucx

MIB = 1 << 20
LATENCY, BANDWIDTH, RATE = "t_typical[usec]", "BW average[MB/sec]", "MsgRate[Mpps]"
UCX_LATENCY, UCX_BANDWIDTH = "50.0_percentile_lat", "overall_bw"
GUEST = "guest-"  # rows that are measured in QEMU begin with this


@dataclass(frozen=True)
class Row:
    """The bounds are on ours divided by the peer's, or on ours where there is no peer."""

    name: str
    unit: str
    ours: Probe
    peer: Probe | None = None
    at_least: float = 0
    at_most: float = math.inf


@dataclass(frozen=True)
class Chart:
    """Each curve has a probe for each size."""

    name: str
    axis: str
    curves: dict[str, dict[int, Probe]]


def provider_rows(build: Path) -> list[Row]:
    ours, debian = Stack(build), Stack(build, ("--provider", "distro"))
    limits = {"post_inline": 0.7, "post_write": 0.7, "poll_batch": 0.7,
              "post_recv": 0.9, "post_srq_recv": 0.9, "poll_empty": 0.9}
    return [Row(f"provider-{call.replace('_', '-')}", "instructions", ours.instructions(call),
                debian.instructions(call), at_most=limit) for call, limit in limits.items()]


def small_message_rows(build: Path) -> list[Row]:
    stack, checking, count = Stack(build), Stack(build, ("--check",)), 200_000
    latency = stack.perftest("ib_send_lat", 8, count, LATENCY)
    checked = checking.perftest("ib_send_lat", 8, count, LATENCY)
    return [
        Row("latency-8B", "us", latency, ucx("tag_lat", 8, count, UCX_LATENCY), at_most=1.5),
        Row("latency-8B-write", "us", stack.perftest("ib_write_lat", 8, count // 4, LATENCY),
            stack.measure("process-write", count // 4), at_most=1.3),
        Row("latency-8B-events", "us", stack.perftest("ib_send_lat", 8, count // 10, LATENCY, "-e"),
            stack.measure("eventfd", count // 10), at_most=1.5),
        Row("latency-8B-check", "us", checked, latency, at_most=2),
        Row("layers-off", "instructions", stack.library_instructions(),
            checking.library_instructions(), at_most=0),
        Row("rate-8B", "M/s", stack.perftest("ib_send_bw", 8, 10 * count, RATE),
            ucx("tag_bw", 8, 10 * count, "overall_mr", 1e-6), at_least=0.7),
        Row("system-calls", "a round trip", stack.system_calls(count), at_most=0.05),
    ]


def bandwidth_rows(build: Path) -> list[Row]:
    direct, no_direct, count = Stack(build), Stack(build, ("--no-direct",)), 2_000
    peer = ucx("tag_bw", MIB, count, UCX_BANDWIDTH)
    rows = []
    for operation in "send", "write", "read":
        ours = direct.perftest(f"ib_{operation}_bw", MIB, count, BANDWIDTH)
        copied = no_direct.perftest(f"ib_{operation}_bw", MIB, count, BANDWIDTH)
        rows += [
            Row(f"{operation}-1MiB", "MiB/s", ours, peer, at_least=1),
            Row(f"{operation}-1MiB-no-direct", "MiB/s", copied, ours, at_least=0.7),
        ]
    return rows


def scale_rows(build: Path) -> list[Row]:
    measure = Stack(build).measure

    def growth(name: str, unit: str, many: int, few: int, limit: float) -> Row:
        return Row(name, unit, measure(name, many), measure(name, few), at_most=limit)

    return [
        growth("latency-among-objects", "us", 10_000, 0, 1.2),
        growth("latency-among-peers", "us", 62, 0, 1.2),
        growth("connect-time", "ms", 10_000, 1_000, 11),
        growth("connect-memory", "KiB", 10_000, 1_000, 11),
        Row("context-memory", "KiB", measure("context-memory", 1), at_most=2048),
        Row("pair-shared-memory", "KiB", measure("pair-shared-memory", 10_000), at_most=1024),
        Row("one-cpu", "s", measure("round-trips-on-one-cpu", 10_000, on_one_cpu), at_most=1),
        Row("idle", "% of a core", measure("idle", 2), at_most=0.1),
        Row("relaxed-registration", "us", measure("relaxed-registration", 50_000),
            measure("ordinary-registration", 50_000), at_most=1),
    ]


def guest_rows(build: Path) -> list[Row]:
    rxe = ("-d", "rxe0", "-x", "1")
    stacks = Stack(build), Stack(build, ("--kernel",), rxe), Stack(build, None, rxe)
    soft, ours, theirs = (stack.perftest("ib_send_lat", 8, 1_000, LATENCY) for stack in stacks)
    rows = [
        Row(f"{GUEST}latency", "us", soft, theirs, at_most=1 / 5),
        Row(f"{GUEST}latency-on-rxe", "us", ours, theirs, at_most=1),
    ]
    soft, ours, theirs = (stack.perftest("ib_write_bw", 65536, 300, BANDWIDTH) for stack in stacks)
    return rows + [
        Row(f"{GUEST}write", "MiB/s", soft, theirs, at_least=5),
        Row(f"{GUEST}write-on-rxe", "MiB/s", ours, theirs, at_least=1),
    ]


def all_rows(build: Path) -> list[Row]:
    groups = provider_rows, small_message_rows, bandwidth_rows, scale_rows, guest_rows
    return [row for group in groups for row in group(build)]


def all_charts(build: Path) -> list[Chart]:
    stack = Stack(build)
    counts = {size: min(50_000, 512 * MIB // size) for size in (8, 256, 4096, 65536, MIB, 4 * MIB)}

    def perftest(program: str, column: str) -> dict[int, Probe]:
        return {size: stack.perftest(program, size, n, column) for size, n in counts.items()}

    def peer(test: str, column: str) -> dict[int, Probe]:
        return {size: ucx(test, size, n, column) for size, n in counts.items()}

    return [
        Chart("chart-latency", "Half a round trip, µs", {
            "ib_send_lat": perftest("ib_send_lat", LATENCY),
            "UCX tag_lat": peer("tag_lat", UCX_LATENCY),
        }),
        Chart("chart-bandwidth", "MiB/s", {
            "ib_send_bw": perftest("ib_send_bw", BANDWIDTH),
            "UCX tag_bw": peer("tag_bw", UCX_BANDWIDTH),
            "ib_write_bw": perftest("ib_write_bw", BANDWIDTH),
        }),
    ]
