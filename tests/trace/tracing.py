# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Tracing programs, reading the result with Python's JSON parser, and printing TAP."""

import json
import os
import subprocess
import time
import traceback
from collections import defaultdict
from decimal import Decimal
from operator import itemgetter
from pathlib import Path
from typing import Any, Callable, Union

Event = dict[str, Any]
Word = Union[str, bytes]

ACTOR = os.environ["BUILD"] + "/tests/trace/actor"
SCENARIOS = os.environ["BUILD"] + "/tests/fault/scenarios"
# Written by the first release. It must never change.
STORED = Path(os.environ["SRC"], "tests/trace/version-1.json")
DEVICE = os.environ.get("VERBENA_TEST_DEVICE")
TRACE = Path("trace.json").absolute()
RUN = ["verbena", "run", *(["--kernel"] if DEVICE else [])]
TRACED = [*RUN, "--trace", str(TRACE), "--"]
CALLS = 500
PATIENCE = 60

tests: list[Callable[[], None]] = []


def test(function: Callable[[], None]) -> Callable[[], None]:
    tests.append(function)
    return function


class Skip(Exception):
    """The test cannot run here."""


def check_slices(events: list[Event]) -> None:
    """A viewer needs each thread's slices to nest, and each end to have its beginning."""
    threads = defaultdict(list)
    for event in events:
        if event["ph"] in "BEX":
            threads[event["pid"], event["tid"]].append(event)
    for slices in threads.values():
        begun: list[str] = []
        busy_until = 0
        for event in sorted(slices, key=itemgetter("ts")):
            assert event["ts"] >= busy_until, event
            if event["ph"] == "B":
                begun.append(event["name"])
            elif event["ph"] == "E":
                assert begun.pop() == event["name"], event
            else:
                busy_until = event["ts"] + event["dur"]


def unique_keys(pairs: list[tuple[str, Any]]) -> Event:
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def load(path: Path = TRACE, killed: bool = False) -> list[Event]:
    text = path.read_bytes().decode("utf-8")
    # The format makes the last bracket optional.
    if killed and not text.rstrip().endswith("]"):
        text += "]"
    header, *events = json.loads(text, parse_float=Decimal, object_pairs_hook=unique_keys)
    assert (header["name"], header["args"]) == ("verbena_trace", {"version": 1})
    for event in header, *events:
        assert event.keys() >= {"ph", "cat", "name", "pid", "tid", "ts", "args"}, event
        assert event is header or (event["pid"] > 0 and event["tid"] > 0), event
    check_slices(events)
    return sorted(events, key=itemgetter("ts"))


def named(events: list[Event], name: str, phases: str = "BXiM") -> list[Event]:
    return [event for event in events if event["name"] == name and event["ph"] in phases]


def args_of(events: list[Event], name: str, phases: str = "BXiM") -> list[Event]:
    return [event["args"] for event in named(events, name, phases)]


def run(*command: Word, status: int = 0, **options: Any) -> "subprocess.CompletedProcess[str]":
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )
    assert done.returncode == status, done
    return done


def await_true(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def debian(program: str) -> str:
    if not os.path.exists("/usr/bin/" + program):
        raise Skip(f"Debian's {program} is not installed")
    if os.environ["SANITIZERS"] != "no":
        raise Skip("Debian's programs are not built with sanitizers")
    return "/usr/bin/" + program


def run_tests(chosen: list[Callable[[], None]]) -> bool:
    """Gives whether any failed."""
    failed = False
    for number, function in enumerate(chosen, 1):
        TRACE.unlink(missing_ok=True)
        try:
            function()
            print(f"ok {number} - {function.__name__}")
        except Skip as reason:
            print(f"ok {number} - {function.__name__} # SKIP {reason}")
        except Exception:
            failed = True
            print(f"not ok {number} - {function.__name__}")
            print("# " + traceback.format_exc().replace("\n", "\n# "))
    print(f"1..{len(chosen)}")
    return failed
