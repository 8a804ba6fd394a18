check_PROGRAMS += tests/programs/address
tests_programs_address_SOURCES = tests/programs/address.c tests/programs/random.h
tests_programs_address_CFLAGS = $(TEST_C_FLAGS)
tests_programs_address_LDFLAGS = $(TEST_LINK_FLAGS)
tests_programs_address_LDADD = examples/libpingpong.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/programs/faulty_server
tests_programs_faulty_server_LDFLAGS = $(TEST_LINK_FLAGS)
tests_programs_faulty_server_LDADD = $(pingpong_libraries)

check_PROGRAMS += tests/programs/featured_pingpong
tests_programs_featured_pingpong_LDFLAGS = $(TEST_LINK_FLAGS)
tests_programs_featured_pingpong_LDADD = $(pingpong_libraries)

check_PROGRAMS += tests/programs/idle_rping
tests_programs_idle_rping_LDFLAGS = $(TEST_LINK_FLAGS)
tests_programs_idle_rping_LDADD = $(cm_example_libraries)

# Without -rpath, libtool would make an archive of what is not installed.
check_LTLIBRARIES += tests/programs/cm_spy.la tests/programs/random_devices.la
tests_programs_cm_spy_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_programs_random_devices_la_LDFLAGS = -module -avoid-version -rpath /nowhere

EXTRA_DIST += \
	tests/programs/cases \
	tests/programs/cm-options \
	tests/programs/cm.sh \
	tests/programs/connections \
	tests/programs/descriptions \
	tests/programs/failures \
	tests/programs/features \
	tests/programs/kernel-cases \
	tests/programs/launcher \
	tests/programs/lib.sh \
	tests/programs/pingpongs \
	tests/programs/shared-pd \
	tests/programs/xsrq-pingpong
