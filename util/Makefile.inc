noinst_HEADERS += \
	util/base.h \
	util/dma.h \
	util/fabric_name.h \
	util/list.h \
	util/memcheck.h \
	util/number.h \
	util/reason.h \
	util/sparse.h
