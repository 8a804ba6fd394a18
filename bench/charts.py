# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Draws a figure against the message size, as SVG, with gnuplot."""
from __future__ import annotations

import statistics
import subprocess

Curves = dict[str, dict[int, list[float]]]

COLOURS = "#6a3d9a", "#777777", "#1b9e77"


def draw(axis: str, curves: Curves) -> bytes:
    """Each point is a median, with a bar from the least to the most."""
    sizes = sorted({size for curve in curves.values() for size in curve})
    labels = (f'"{size_name(size)}" {size}' for size in sizes)
    plots = (f"'-' with yerrorlines linewidth 2 pointtype 7 pointsize 0.5 linecolor '{colour}'"
             f" title '{name}'" for name, colour in zip(curves, COLOURS))
    lines = [
        "set terminal svg size 640,380 font 'sans-serif,13' noenhanced background 'white'",
        "set logscale xy", "set grid", "set key top left", "unset mxtics",
        f"set xtics ({', '.join(labels)})",
        f"set xrange [{sizes[0] / 2}:{sizes[-1] * 2}]",
        "set xlabel 'Message size'", f"set ylabel '{axis}'",
        f"plot {', '.join(plots)}",
    ]
    for curve in curves.values():
        lines += [f"{size} {statistics.median(samples)} {min(samples)} {max(samples)}"
                  for size, samples in curve.items()] + ["e"]
    return subprocess.run("gnuplot", input="\n".join(lines).encode(), stdout=subprocess.PIPE,
                          check=True).stdout


def size_name(size: int) -> str:
    for shift, unit in (20, "MiB"), (10, "KiB"):
        if size >= 1 << shift:
            return f"{size >> shift} {unit}"
    return f"{size} B"
