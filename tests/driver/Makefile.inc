EXTRA_DIST += tests/driver/cases tests/driver/settings tests/driver/short-of

check_PROGRAMS += tests/driver/commands
tests_driver_commands_SOURCES = tests/driver/commands.c \
	tests/driver/scarcity.c \
	tests/driver/scarcity.h \
	tests/driver/raw.h
tests_driver_commands_CFLAGS = $(TEST_C_FLAGS)
tests_driver_commands_LDFLAGS = $(TEST_LINK_FLAGS)
tests_driver_commands_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/driver/handles
tests_driver_handles_SOURCES = tests/driver/handles.c \
	tests/driver/raw.h
tests_driver_handles_CFLAGS = $(TEST_C_FLAGS)
tests_driver_handles_LDFLAGS = $(TEST_LINK_FLAGS)
tests_driver_handles_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/driver/leaks
tests_driver_leaks_SOURCES = tests/driver/leaks.c \
	tests/driver/creations.c \
	tests/driver/creations.h \
	tests/driver/scarcity.c \
	tests/driver/scarcity.h \
	tests/driver/raw.h
tests_driver_leaks_CFLAGS = $(TEST_C_FLAGS)
tests_driver_leaks_LDFLAGS = $(TEST_LINK_FLAGS)
tests_driver_leaks_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/driver/limits
tests_driver_limits_SOURCES = tests/driver/limits.c \
	tests/driver/raw.h
tests_driver_limits_CFLAGS = $(TEST_C_FLAGS)
tests_driver_limits_LDFLAGS = $(TEST_LINK_FLAGS)
tests_driver_limits_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/driver/queues
tests_driver_queues_SOURCES = tests/driver/queues.c \
	tests/driver/raw.h
tests_driver_queues_CFLAGS = $(TEST_C_FLAGS)
tests_driver_queues_LDFLAGS = $(TEST_LINK_FLAGS)
tests_driver_queues_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/driver/shortages
tests_driver_shortages_SOURCES = tests/driver/shortages.c \
	tests/driver/creations.c \
	tests/driver/creations.h \
	tests/driver/raw.h
tests_driver_shortages_CFLAGS = $(TEST_C_FLAGS)
tests_driver_shortages_LDFLAGS = $(TEST_LINK_FLAGS)
tests_driver_shortages_LDADD = $(FIXTURE_LIBS)
