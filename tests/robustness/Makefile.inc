include tests/robustness/fuzz/Makefile.inc
