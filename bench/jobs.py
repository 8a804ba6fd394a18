# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Starts programs on their CPUs, alone or as server and client, and gives their output."""
from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Iterator

TIME_LIMIT = 120  # seconds, for one program


class ProbeError(Exception):
    pass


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
        pinned, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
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
