noinst_HEADERS += libibverbs/backend.h libibverbs/layer.h
