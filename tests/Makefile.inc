include tests/abi/Makefile.inc
include tests/check/Makefile.inc
include tests/clients/Makefile.inc
include tests/cm/Makefile.inc
include tests/commands/Makefile.inc
include tests/driver/Makefile.inc
include tests/fault/Makefile.inc
include tests/features/Makefile.inc
include tests/kernel/Makefile.inc
include tests/library/Makefile.inc
include tests/man/Makefile.inc
include tests/programs/Makefile.inc
include tests/provider/Makefile.inc
include tests/robustness/Makefile.inc
include tests/rsocket/Makefile.inc
include tests/runner/Makefile.inc
include tests/softhca/Makefile.inc
include tests/tools/Makefile.inc
include tests/trace/Makefile.inc
include tests/tree/Makefile.inc
include tests/verbs/Makefile.inc

# Tests run against an installed tree, as users' programs do.
.PHONY: stage
stage: all
	$(AM_V_at)$(MAKE) -s stage.stamp

# Installing links the plug-ins again, which is too slow to do for nothing.
stage.stamp: Makefile $(LTLIBRARIES) $(bin_PROGRAMS) $(HEADERS) $(DATA) $(MANS)
	$(AM_V_GEN)$(MAKE) -s install DESTDIR='$(abs_builddir)/stage.root' >stage.log 2>&1 || \
		{ cat stage.log; exit 1; }
	$(AM_V_at)ln -sfn 'stage.root$(prefix)' stage && touch $@

# One after the other: "all" runs a make of its own, which would race with this one.
.PHONY: test-programs
test-programs: stage
	$(AM_V_at)$(MAKE) --no-print-directory $(check_LTLIBRARIES) $(check_PROGRAMS)

# make check CASES=PATTERN runs a part of the suite.
check-local: stage
	$(srcdir)/tests/run $${CASES:+"$$CASES"}

EXTRA_DIST += tests/asan.supp tests/descriptors.h tests/run tests/tap.sh

clean-local:
	rm -rf stage stage.root stage.log stage.stamp
