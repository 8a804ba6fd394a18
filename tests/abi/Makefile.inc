EXTRA_DIST += \
	tests/abi/baseline \
	tests/abi/baselines \
	tests/abi/cases \
	tests/abi/client.c \
	tests/abi/common.sh \
	tests/abi/describe-headers \
	tests/abi/drop-in \
	tests/abi/headers

.PHONY: abi-baselines
abi-baselines: stage
	$(AM_V_GEN)work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && cd "$$work" && \
		export SRC='$(abs_srcdir)' STAGE='$(abs_builddir)/stage' && \
		"$$SRC/tests/abi/baselines" --refresh
