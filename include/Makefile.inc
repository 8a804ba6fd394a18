infinibanddir = $(includedir)/infiniband
infiniband_partsdir = $(infinibanddir)/verbs

infiniband_HEADERS = \
	include/infiniband/arch.h \
	include/infiniband/marshall.h \
	include/infiniband/opcode.h \
	include/infiniband/sa.h \
	include/infiniband/tm_types.h \
	include/infiniband/verbena.h \
	include/infiniband/verbs.h

infiniband_parts_HEADERS = \
	include/infiniband/verbs/ah.h \
	include/infiniband/verbs/base.h \
	include/infiniband/verbs/context.h \
	include/infiniband/verbs/counters.h \
	include/infiniband/verbs/cq.h \
	include/infiniband/verbs/cq_ex.h \
	include/infiniband/verbs/device.h \
	include/infiniband/verbs/dm.h \
	include/infiniband/verbs/event.h \
	include/infiniband/verbs/flow.h \
	include/infiniband/verbs/legacy_xrc.h \
	include/infiniband/verbs/mr.h \
	include/infiniband/verbs/mw.h \
	include/infiniband/verbs/pd.h \
	include/infiniband/verbs/port.h \
	include/infiniband/verbs/qp.h \
	include/infiniband/verbs/qp_ex.h \
	include/infiniband/verbs/srq.h \
	include/infiniband/verbs/wq.h \
	include/infiniband/verbs/wr.h
