bin_PROGRAMS += tools/verbena
tools_verbena_SOURCES = \
	layers/trace/file.c \
	tools/doctor/child.c \
	tools/doctor/doctor.h \
	tools/doctor/kernel.c \
	tools/doctor/layers.c \
	tools/doctor/libraries.c \
	tools/doctor/main.c \
	tools/doctor/modules.c \
	tools/doctor/ports.c \
	tools/doctor/probe.c \
	tools/doctor/report.c \
	tools/doctor/rights.c \
	tools/doctor/software.c \
	tools/fabric/census.c \
	tools/fabric/ids.c \
	tools/fabric/qps.c \
	tools/fabric/snapshot.c \
	tools/fabric/snapshot.h \
	tools/fabric/state.c \
	tools/fabric/state.h \
	tools/faults.c \
	tools/files.c \
	tools/files.h \
	tools/json.c \
	tools/json.h \
	tools/loader.c \
	tools/ls.c \
	tools/program.c \
	tools/run.c \
	tools/screen.c \
	tools/screen.h \
	tools/text.c \
	tools/text.h \
	tools/top.c \
	tools/verbena.c \
	tools/verbena.h \
	util/reason.c

tools_verbena_CPPFLAGS = $(AM_CPPFLAGS) -DLIBDIR_FROM_BINDIR='"$(libdir_from_bindir)"'
tools_verbena_LDADD = layers/fault/libspec.la
$(tools_verbena_OBJECTS): Makefile

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = tools/completion/verbena

# What the loader sees under --provider distro: our libraries without our libmlx4.
distro_folder = $(DESTDIR)$(pkglibdir)/distro
distro_links = libibverbs.so.1 librdmacm.so.1

# For a tree whose path LD_PRELOAD cannot hold.
preload_folder = $(DESTDIR)$(pkglibdir)/preload

INSTALL_HOOKS += install-preload-link
install-preload-link:
	$(MKDIR_P) '$(preload_folder)'
	ln -sf ../redirect.so '$(preload_folder)/verbena-redirect.so'

UNINSTALL_HOOKS += uninstall-preload-link
uninstall-preload-link:
	rm -f '$(preload_folder)/verbena-redirect.so'
	test ! -d '$(preload_folder)' || rmdir '$(preload_folder)'

INSTALL_HOOKS += install-distro-links
install-distro-links:
	$(MKDIR_P) '$(distro_folder)'
	for name in $(distro_links); do ln -sf ../../$$name '$(distro_folder)' || exit; done

UNINSTALL_HOOKS += uninstall-distro-links
uninstall-distro-links:
	for name in $(distro_links); do rm -f '$(distro_folder)'/$$name; done
	test ! -d '$(distro_folder)' || rmdir '$(distro_folder)'
