# XRC, shared PDs, relaxed MRs and the rest of mlx4, from end to end.
EXTRA_DIST += tests/features/cases tests/features/kernel-cases tests/features/run

check_PROGRAMS += tests/features/suite
tests_features_suite_SOURCES = \
	tests/features/builders.c \
	tests/features/cqs.c \
	tests/features/devices.c \
	tests/features/domains.c \
	tests/features/features.h \
	tests/features/holders.c \
	tests/features/multicast.c \
	tests/features/regions.c \
	tests/features/relaxed.c \
	tests/features/roce.c \
	tests/features/shared_handles.c \
	tests/features/shared_pd.c \
	tests/features/suite.c \
	tests/features/support.c \
	tests/features/upsets.c \
	tests/features/windows.c \
	tests/features/xrc.c
tests_features_suite_CFLAGS = $(TEST_C_FLAGS)
tests_features_suite_LDFLAGS = $(TEST_LINK_FLAGS)
tests_features_suite_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/features/legacy
tests_features_legacy_CFLAGS = $(TEST_C_FLAGS)
tests_features_legacy_LDFLAGS = $(TEST_LINK_FLAGS)
tests_features_legacy_LDADD = $(FIXTURE_LIBS)

check_PROGRAMS += tests/features/page_end
tests_features_page_end_CFLAGS = $(TEST_C_FLAGS)
tests_features_page_end_LDFLAGS = $(TEST_LINK_FLAGS)
tests_features_page_end_LDADD = $(FIXTURE_LIBS) librdmacm/librdmacm.la

check_PROGRAMS += tests/features/dv
tests_features_dv_CFLAGS = $(TEST_C_FLAGS)
tests_features_dv_LDFLAGS = $(TEST_LINK_FLAGS)
tests_features_dv_LDADD = $(FIXTURE_LIBS) providers/mlx4/libmlx4.la
