lib_LTLIBRARIES += providers/mlx4/libmlx4.la
pkgconfig_DATA += providers/mlx4/libmlx4.pc
EXTRA_DIST += providers/mlx4/libmlx4.map

mlx4dvdir = $(includedir)/infiniband
mlx4dv_HEADERS = include/infiniband/mlx4dv.h
mlx4dv_partsdir = $(mlx4dvdir)/mlx4dv
mlx4dv_parts_HEADERS = include/infiniband/mlx4dv/cqe.h include/infiniband/mlx4dv/wqe.h

providers_mlx4_libmlx4_la_SOURCES = \
	providers/mlx4/ah.c \
	providers/mlx4/batch.c \
	providers/mlx4/batch.h \
	providers/mlx4/batch_set.c \
	providers/mlx4/buffer.c \
	providers/mlx4/buffer.h \
	providers/mlx4/context.c \
	providers/mlx4/cq.c \
	providers/mlx4/cq_ex.c \
	providers/mlx4/cq_resize.c \
	providers/mlx4/device.c \
	providers/mlx4/direct.c \
	providers/mlx4/hardware.h \
	providers/mlx4/lock.c \
	providers/mlx4/lock.h \
	providers/mlx4/memory.c \
	providers/mlx4/memory.h \
	providers/mlx4/mlx4.h \
	providers/mlx4/mr.c \
	providers/mlx4/pd.c \
	providers/mlx4/poll.c \
	providers/mlx4/post.h \
	providers/mlx4/qp_attr.c \
	providers/mlx4/qp_create.c \
	providers/mlx4/qp_size.c \
	providers/mlx4/qp_state.c \
	providers/mlx4/query.c \
	providers/mlx4/queues.h \
	providers/mlx4/receive.c \
	providers/mlx4/send.c \
	providers/mlx4/sq.c \
	providers/mlx4/srq.c \
	providers/mlx4/steering.c \
	providers/mlx4/table.c \
	providers/mlx4/table.h \
	providers/mlx4/wqe.h
providers_mlx4_libmlx4_la_CFLAGS = $(DATA_PATH_C_FLAGS)
providers_mlx4_libmlx4_la_LIBADD = libibverbs/libibverbs.la
providers_mlx4_libmlx4_la_LDFLAGS = -version-number 1:0:44 \
	-Wl,--version-script=$(srcdir)/providers/mlx4/libmlx4.map
EXTRA_providers_mlx4_libmlx4_la_DEPENDENCIES = providers/mlx4/libmlx4.map
