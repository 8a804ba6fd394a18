EXTRA_DIST += scripts/bench scripts/demo scripts/fuzz scripts/lib.sh scripts/lint scripts/packages \
	scripts/rooms scripts/rooms.awk scripts/test
