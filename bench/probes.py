# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""How one sample is taken: which program runs, and how a figure is read from its output."""
from __future__ import annotations

import functools
import os
import re
import shlex
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from jobs import ProbeError, run_alone, run_pair

Command = tuple[str, ...]
Cpus = tuple[int, int]


@dataclass(frozen=True)
class Probe:
    """Probes with the same label and command are one, and share their samples."""

    label: str
    command: Command
    read: Callable[[str], float] = field(compare=False)
    run: Callable[[Command, Cpus], str] = field(compare=False, default=run_pair)

    def sample(self, cpus: Cpus) -> float:
        output = self.run(self.command, cpus)
        try:
            return self.read(output)
        except (IndexError, KeyError, ValueError):
            raise ProbeError(f"no figure in the output:\n{output[:2000]}") from None


def on_two_cpus(command: Command, cpus: Cpus) -> str:
    return run_alone((*command, str(cpus[1])), cpus[0])


def on_one_cpu(command: Command, cpus: Cpus) -> str:
    return on_two_cpus(command, (cpus[0], cpus[0]))


@functools.cache
def under_callgrind(command: Command, cpus: Cpus) -> str:
    """The program's figure, then its profile. Counts repeat, so one run serves every round."""
    start = command.index("--") + 1
    with tempfile.NamedTemporaryFile("r") as profile:
        callgrind = ("valgrind", "-q", "--tool=callgrind", "--separate-callers=4",
                     "--compress-strings=no", f"--callgrind-out-file={profile.name}")
        output = on_two_cpus((*command[:start], *callgrind, *command[start:]), cpus)
        return re.sub(r"(?m)^verbena: .*\n", "", output) + profile.read()


def instructions_in_provider(output: str, caller: str) -> float:
    """Adds up the calls from the device's layer into the provider, with all that they call."""
    figure, *lines = output.splitlines()
    fields = {"ob": "", "cob": "", "cfn": ""}
    total = 0
    for line, following in zip(lines, lines[1:]):
        name, _, value = line.partition("=")
        if name in fields:
            fields[name] = value
        elif name == "calls":
            if "softhca" in fields["ob"] and "libmlx4" in fields["cob"] and caller in fields["cfn"]:
                total += int(following.split()[1])
            fields["cob"] = ""
    if not total:
        raise ValueError
    return total / float(figure)


def instructions_in_library(output: str) -> float:
    """Adds up what libibverbs and the layers themselves do beneath the data path's calls."""
    figure, *lines = output.splitlines()
    fields = {"ob": "", "fn": ""}
    library = re.compile(r"/(libibverbs|check|trace|fault)\.so")
    costs = []
    for previous, line in zip(lines, lines[1:]):
        name, _, value = line.partition("=")
        if name in fields:
            fields[name] = value
        elif re.match(r"[\d*+-]", line) and not previous.startswith("calls="):
            if "counted_" in fields["fn"]:
                costs.append(int(line.split()[1]) if library.search(fields["ob"]) else 0)
    if not costs:
        raise ValueError
    return sum(costs) / float(figure)


def ucx(test: str, size: int, iterations: int, column: str, scale: float = 1) -> Probe:
    def read(output: str) -> float:
        names, values = (line.split(",") for line in output.strip().splitlines()[-2:])
        return float(dict(zip(names, values, strict=True))[column]) * scale

    command = (f"env UCX_TLS=posix,cma,self ucx_perftest -t {test} -s {size} -n {iterations}"
               f" -w {iterations // 20} -f -v")
    return Probe(f"UCX {test}, {column}", tuple(shlex.split(command)), read)


@dataclass(frozen=True)
class Stack:
    """Makes probes that run under a build's `verbena run OPTIONS`, or with None, on rdma-core."""

    build: Path
    options: Command | None = ()
    device: Command = ()  # perftest's options

    def launcher(self) -> Command:
        if self.options is None:
            return ()
        fabric = () if "--kernel" in self.options else ("--fabric", f"bench-{os.getpid()}")
        return (f"{self.build}/stage/bin/verbena", "run", *fabric, *self.options, "--")

    def perftest(self, program: str, size: int, iterations: int, column: str, *more: str) -> Probe:
        def read(output: str) -> float:
            heading, values = re.findall(r"^ *(#bytes.*)\n(.*)", output, re.M)[0]
            # A name may hold spaces; it then ends with its unit in brackets.
            names = re.findall(r"#\w+|\S.*?\]", heading)
            return float(dict(zip(names, values.split(), strict=True))[column])

        options = [*self.device, "-F", "-s", str(size), "-n", str(iterations), *more]
        # Finding the peak bandwidth takes time that is quadratic in the iterations.
        options += ["--noPeak"] if program.endswith("_bw") else []
        return Probe(f"{program}, {column}", (*self.launcher(), program, *options), read)

    def measure(self, name: str, count: int,
                run: Callable[[Command, Cpus], str] = on_two_cpus) -> Probe:
        command = (*self.launcher(), f"{self.build}/bench/measure/measure", name, str(count))
        return Probe(f"{name} {count}", command, float, run)

    def instructions(self, call: str) -> Probe:
        return Probe(call, self.measure("provider-calls", 256).command,
                     lambda output: instructions_in_provider(output, f"'counted_{call}"),
                     under_callgrind)

    def library_instructions(self) -> Probe:
        return Probe("libibverbs and layers", self.measure("provider-calls", 256).command,
                     instructions_in_library, under_callgrind)

    def system_calls(self, iterations: int) -> Probe:
        def read(output: str) -> float:
            return float(re.findall(r"^ *(\d+) total$", output, re.M)[0]) / iterations

        command = (*self.launcher(), "strace", "--follow-forks", "--summary-only",
                   "--summary-columns=calls,name", f"{self.build}/stage/bin/ibv_rc_pingpong",
                   "-s", "8", "-n", str(iterations))
        return Probe(f"{iterations:,} round trips", command, read)
