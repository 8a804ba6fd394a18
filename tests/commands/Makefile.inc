# These link the marshalling code alone, with a recording backend in place of the library.
check_LTLIBRARIES += tests/commands/librecorder.la
tests_commands_librecorder_la_SOURCES = tests/commands/recorder.c tests/commands/recorder.h \
	libibverbs/layer/call.c
tests_commands_librecorder_la_CFLAGS = $(TEST_C_FLAGS)
tests_commands_librecorder_la_LIBADD = libibverbs/cmd/libcmd.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/commands/destroy
tests_commands_destroy_CFLAGS = $(TEST_C_FLAGS)
tests_commands_destroy_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/device
tests_commands_device_CFLAGS = $(TEST_C_FLAGS)
tests_commands_device_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/extended
tests_commands_extended_CFLAGS = $(TEST_C_FLAGS)
tests_commands_extended_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/flows
tests_commands_flows_CFLAGS = $(TEST_C_FLAGS)
tests_commands_flows_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/methods
tests_commands_methods_CFLAGS = $(TEST_C_FLAGS)
tests_commands_methods_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/older_abis
tests_commands_older_abis_CFLAGS = $(TEST_C_FLAGS)
tests_commands_older_abis_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/post
tests_commands_post_CFLAGS = $(TEST_C_FLAGS)
tests_commands_post_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/qp
tests_commands_qp_CFLAGS = $(TEST_C_FLAGS)
tests_commands_qp_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/queues
tests_commands_queues_CFLAGS = $(TEST_C_FLAGS)
tests_commands_queues_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/routes
tests_commands_routes_CFLAGS = $(TEST_C_FLAGS)
tests_commands_routes_LDADD = tests/commands/librecorder.la

check_PROGRAMS += tests/commands/no_ioctl

EXTRA_DIST += tests/commands/cases tests/commands/kernel-cases
