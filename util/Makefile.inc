noinst_HEADERS += \
	util/base.h \
	util/cancel.h \
	util/dma.h \
	util/fabric_name.h \
	util/list.h \
	util/memcheck.h \
	util/number.h \
	util/pages.h \
	util/reason.h \
	util/restart.h \
	util/sanitizer.h \
	util/sparse.h \
	util/thread.h \
	util/tuning.h \
	util/ucm.h \
	util/utf8.h
