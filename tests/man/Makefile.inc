EXTRA_DIST += \
	tests/man/cases \
	tests/man/examples \
	tests/man/pages \
	tests/man/synopsis.awk
