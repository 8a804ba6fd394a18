EXTRA_DIST += scripts/bench scripts/lib.sh scripts/lint scripts/test
