check_PROGRAMS += tests/tools/actor tests/tools/forge tests/tools/no_copies
tests_tools_actor_LDFLAGS = $(TEST_LINK_FLAGS)
tests_tools_actor_LDADD = libibverbs/libibverbs.la

EXTRA_DIST += \
	tests/tools/cases \
	tests/tools/completion \
	tests/tools/doctor-device \
	tests/tools/doctor-kernel \
	tests/tools/doctor-software \
	tests/tools/kernel-cases \
	tests/tools/lib.sh \
	tests/tools/onlookers
