#!/bin/sh
# Generates configure and the Makefile template. A release tarball already has both.
set -eu
cd "$(dirname "$0")"
mkdir -p m4
exec autoreconf --install --warnings=all
