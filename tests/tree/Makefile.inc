EXTRA_DIST += tests/tree/cases tests/tree/configure tests/tree/rooms
