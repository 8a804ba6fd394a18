check_PROGRAMS += tests/tools/no_copies

EXTRA_DIST += \
	tests/tools/cases \
	tests/tools/doctor-device \
	tests/tools/doctor-kernel \
	tests/tools/doctor-software \
	tests/tools/kernel-cases \
	tests/tools/lib.sh
