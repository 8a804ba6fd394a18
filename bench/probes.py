# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""How one sample is taken: starts programs on their CPUs and reads a figure from their output."""
from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Callable, Iterator

TIME_LIMIT = 120  # seconds, for one program


class ProbeError(Exception):
    pass


@dataclass(frozen=True)
class Probe:
    """A program and how to read it. A paired one is a server, and with an address a client."""

    label: str
    command: tuple[str, ...]
    read: Callable[[str], float]
    paired: bool = True

    def sample(self, cpus: tuple[int, int]) -> float:
        output = run_pair(self.command, cpus) if self.paired else run_alone(self.command, cpus[0])
        try:
            return self.read(output)
        except (IndexError, KeyError, ValueError):
            raise ProbeError(f"no figure in the output:\n{output}") from None


@dataclass
class Job:
    process: subprocess.Popen[bytes]
    log: IO[bytes]

    def output(self) -> str:
        try:
            status = self.process.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise ProbeError(f"no result after {TIME_LIMIT} s") from None
        self.log.seek(0)
        text = self.log.read().decode(errors="replace")
        if status:
            raise ProbeError(f"exit status {status}:\n{text}")
        return text


@contextlib.contextmanager
def started(command: tuple[str, ...], cpu: int) -> Iterator[Job]:
    pinned = ("taskset", "--cpu-list", str(cpu), *command)
    with tempfile.TemporaryFile("a+b") as log, subprocess.Popen(
        pinned, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
    ) as process:
        try:
            yield Job(process, log)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def await_listener(server: Job, port: int) -> None:
    """Watches the kernel's table, since a trial connection would be taken for the client."""
    listening = re.compile(rf":{port:04X} 0+:0000 0A")
    deadline = time.monotonic() + TIME_LIMIT
    while not any(listening.search(table.read_text()) for table in Path("/proc/net").glob("tcp*")):
        if server.process.poll() is not None or time.monotonic() > deadline:
            raise ProbeError(f"the server never listened:\n{server.output()}")
        time.sleep(0.01)


def run_alone(command: tuple[str, ...], cpu: int) -> str:
    with started(command, cpu) as job:
        return job.output()


def run_pair(command: tuple[str, ...], cpus: tuple[int, int]) -> str:
    """Returns the client's output, once both ends have succeeded."""
    port = free_port()
    command = (*command, "-p", str(port))
    with started(command, cpus[0]) as server:
        await_listener(server, port)
        output = run_alone((*command, "127.0.0.1"), cpus[1])
        server.output()
    return output


def ucx(test: str, size: int, iterations: int, column: str, scale: float = 1) -> Probe:
    def read(output: str) -> float:
        names, values = (line.split(",") for line in output.strip().splitlines()[-2:])
        return float(dict(zip(names, values, strict=True))[column]) * scale

    command = (f"env UCX_TLS=posix,cma,self ucx_perftest -t {test} -s {size} -n {iterations}"
               f" -w {iterations // 20} -f -v")
    return Probe(f"UCX {test}", tuple(shlex.split(command)), read)


@dataclass(frozen=True)
class Verbena:
    """Makes probes that run on a build's software device."""

    build: Path
    direct: bool = True

    def launcher(self) -> tuple[str, ...]:
        return (f"{self.build}/stage/bin/verbena", "run", "--fabric", f"bench-{os.getpid()}",
                *(() if self.direct else ("--no-direct",)), "--")

    def perftest(self, program: str, size: int, iterations: int, column: str) -> Probe:
        def read(output: str) -> float:
            heading, values = re.findall(r"^ *(#bytes.*)\n(.*)", output, re.M)[0]
            # A name may hold spaces; it then ends with its unit in brackets.
            names = re.findall(r"#\w+|\S.*?\]", heading)
            return float(dict(zip(names, values.split(), strict=True))[column])

        options = ["-F", "-s", str(size), "-n", str(iterations)]
        # Finding the peak bandwidth takes time that is quadratic in the iterations.
        options += ["--noPeak"] if program.endswith("_bw") else []
        label = program if self.direct else f"{program}, no direct"
        return Probe(label, (*self.launcher(), program, *options), read)

    def system_calls(self, iterations: int) -> Probe:
        def read(output: str) -> float:
            return float(re.findall(r"^ *(\d+) total$", output, re.M)[0])

        command = (*self.launcher(), "strace", "--follow-forks", "--summary-only",
                   "--summary-columns=calls,name", f"{self.build}/stage/bin/ibv_rc_pingpong",
                   "-s", "8", "-n", str(iterations))
        return Probe(f"{iterations:,} round trips", command, read)

    def idle(self) -> Probe:
        return Probe("open context", (*self.launcher(), f"{self.build}/bench/idle"), float, False)
