#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Generates configure and the Makefile template. A release tarball already has both.
set -eu
cd "$(dirname "$0")"
mkdir -p m4
exec autoreconf --install --warnings=all
