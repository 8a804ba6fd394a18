include layers/check/Makefile.inc
include layers/fault/Makefile.inc
include layers/trace/Makefile.inc
