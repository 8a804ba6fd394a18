# The library above command marshalling: discovery, loading, contexts, fork and old binaries.
check_LTLIBRARIES += tests/library/libsupport.la
tests_library_libsupport_la_SOURCES = tests/library/support.c tests/library/support.h
tests_library_libsupport_la_CFLAGS = $(TEST_C_FLAGS)
LIBRARY_TEST_LIBS = tests/library/libsupport.la libibverbs/libibverbs.la $(CMOCKA_LIBS)
LIBRARY_MOCK = tests/library/mock.c tests/library/mock.h
LIBRARY_SCARCITY = tests/library/scarcity.c tests/library/scarcity.h

EXTRA_DIST += \
	tests/library/cases \
	tests/library/in-network \
	tests/library/kernel-cases \
	tests/library/loading

check_PROGRAMS += tests/library/contexts
tests_library_contexts_SOURCES = tests/library/contexts.c $(LIBRARY_MOCK)
tests_library_contexts_CFLAGS = $(TEST_C_FLAGS)
tests_library_contexts_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_contexts_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/discovery
tests_library_discovery_CFLAGS = $(TEST_C_FLAGS)
tests_library_discovery_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_discovery_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/fork
tests_library_fork_SOURCES = tests/library/fork.c $(LIBRARY_MOCK)
tests_library_fork_CFLAGS = $(TEST_C_FLAGS)
tests_library_fork_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_fork_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/list
tests_library_list_CFLAGS = $(TEST_C_FLAGS)
tests_library_list_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_list_LDADD = libibverbs/libibverbs.la

check_PROGRAMS += tests/library/memory
tests_library_memory_CFLAGS = $(TEST_C_FLAGS)
tests_library_memory_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_memory_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/neighbours
tests_library_neighbours_SOURCES = tests/library/neighbours.c $(LIBRARY_MOCK)
tests_library_neighbours_CFLAGS = $(TEST_C_FLAGS)
tests_library_neighbours_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_neighbours_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/ports
tests_library_ports_SOURCES = tests/library/ports.c $(LIBRARY_MOCK)
tests_library_ports_CFLAGS = $(TEST_C_FLAGS)
tests_library_ports_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_ports_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/legacy_xrc
tests_library_legacy_xrc_SOURCES = tests/library/legacy_xrc.c $(LIBRARY_MOCK) $(LIBRARY_SCARCITY)
tests_library_legacy_xrc_CFLAGS = $(TEST_C_FLAGS)
tests_library_legacy_xrc_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_legacy_xrc_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/relaxed
tests_library_relaxed_SOURCES = tests/library/relaxed.c $(LIBRARY_MOCK) $(LIBRARY_SCARCITY)
tests_library_relaxed_CFLAGS = $(TEST_C_FLAGS)
tests_library_relaxed_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_relaxed_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/values
tests_library_values_CFLAGS = $(TEST_C_FLAGS)
tests_library_values_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_values_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/version_1_0
tests_library_version_1_0_CFLAGS = $(TEST_C_FLAGS)
tests_library_version_1_0_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_version_1_0_LDADD = $(LIBRARY_TEST_LIBS)

check_PROGRAMS += tests/library/on_kernel
tests_library_on_kernel_CFLAGS = $(TEST_C_FLAGS)
tests_library_on_kernel_LDFLAGS = $(TEST_LINK_FLAGS)
tests_library_on_kernel_LDADD = $(LIBRARY_TEST_LIBS)
