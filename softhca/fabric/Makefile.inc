softhca_softhca_la_SOURCES += \
	softhca/fabric/bell.c \
	softhca/fabric/bell.h \
	softhca/fabric/clock.h \
	softhca/fabric/directory.c \
	softhca/fabric/fabric.h \
	softhca/fabric/folder.c \
	softhca/fabric/folder.h \
	softhca/fabric/layout.h \
	softhca/fabric/link.c \
	softhca/fabric/link.h \
	softhca/fabric/mailbox.h \
	softhca/fabric/member.c \
	softhca/fabric/port.h \
	softhca/fabric/proc.c \
	softhca/fabric/proc.h \
	softhca/fabric/storage.c \
	softhca/fabric/storage.h \
	softhca/fabric/table.c \
	softhca/fabric/table.h \
	softhca/fabric/update.c \
	softhca/fabric/update.h \
	softhca/fabric/window.c \
	softhca/fabric/window.h
