/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds a user's program, and looks at it without running it. */
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/verbena.h"

#define MAX_NAMES_SIZE (256 << 20)

static char *find_in(const char *folder, const char *name)
{
	char *path = format("%s/%s", folder, name), *found = NULL;
	struct stat status;

	if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
		found = realpath(path, NULL);
	free(path);
	return found;
}

char *find_own_program(const char *name)
{
	return strchr(name, '/') ? NULL : find_in(program_folder(), name);
}

char *find_program(const char *name)
{
	const char *search = getenv("PATH");
	char *copy, *rest, *folder, *found = NULL;

	if (strchr(name, '/'))
		return realpath(name, NULL);
	rest = copy = format("%s", search ? search : "/bin:/usr/bin");
	while (!found && (folder = strsep(&rest, ":")))
		found = find_in(*folder ? folder : ".", name);
	free(copy);
	return found ? found : find_own_program(name);
}

static bool read_at(int fd, void *buffer, size_t length, uint64_t offset)
{
	return pread(fd, buffer, length, (off_t)offset) == (ssize_t)length;
}

/* The names of its dynamic symbols and libraries are the one string table that is loaded. */
static bool find_names(int fd, Elf64_Shdr *section)
{
	Elf64_Ehdr header;

	if (!read_at(fd, &header, sizeof(header), 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	for (unsigned int i = 0; i < header.e_shnum; i++) {
		if (!read_at(fd, section, sizeof(*section), header.e_shoff + i * sizeof(*section)))
			return false;
		if (section->sh_type == SHT_STRTAB && (section->sh_flags & SHF_ALLOC))
			return section->sh_size <= MAX_NAMES_SIZE;
	}
	return false;
}

static bool mentions(const char *names, size_t size, const char *name)
{
	return memmem(names, size, name, strlen(name));
}

static bool has_own_asan_options(int fd)
{
	Elf64_Shdr table;
	char *names = find_names(fd, &table) ? malloc(table.sh_size) : NULL;
	bool has = names && read_at(fd, names, table.sh_size, table.sh_offset) &&
		   mentions(names, table.sh_size, "__asan_default_options") &&
		   (mentions(names, table.sh_size, "libasan.so") ||
		    mentions(names, table.sh_size, "libclang_rt.asan"));

	free(names);
	return has;
}

/*
 * A shared ASan runtime aborts unless it is the first library. redirect.so turns that check off
 * through __asan_default_options(), but a program's own definition comes before it.
 */
bool tolerates_preload(const char *name)
{
	const char *options = get_variable("ASAN_OPTIONS");
	bool tolerates = true;
	char *path;
	int fd;

	if (options && strstr(options, "verify_asan_link_order=0"))
		return true;
	path = find_program(name);
	fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (fd >= 0) {
		tolerates = !has_own_asan_options(fd);
		close(fd);
	}
	free(path);
	return tolerates;
}
