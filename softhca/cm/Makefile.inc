softhca_softhca_la_SOURCES += \
	softhca/cm/address.c \
	softhca/cm/address.h \
	softhca/cm/bindings.c \
	softhca/cm/bindings.h \
	softhca/cm/cm.h \
	softhca/cm/commands.c \
	softhca/cm/commands.h \
	softhca/cm/connect.c \
	softhca/cm/events.c \
	softhca/cm/events.h \
	softhca/cm/groups.c \
	softhca/cm/groups.h \
	softhca/cm/id.c \
	softhca/cm/id.h \
	softhca/cm/message.h \
	softhca/cm/options.c \
	softhca/cm/protocol.c \
	softhca/cm/protocol.h \
	softhca/cm/query.c \
	softhca/cm/request.c \
	softhca/cm/request.h \
	softhca/cm/resolve.c \
	softhca/cm/route.c \
	softhca/cm/route.h
