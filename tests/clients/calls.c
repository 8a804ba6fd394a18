/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The C library's calls under the path-redirecting library, alone and beside the device. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "softhca/fabric/layout.h"

#define DEVICE "/sys/class/infiniband/mlx4_0"
#define BOARD DEVICE "/board_id"
#define BOARD_TEXT "VERBENA_SOFT\n"

/* For the names that the headers hide. */
#define CALL(name, type) ((__typeof__(type) *)dlsym(RTLD_DEFAULT, name))

static void assert_is_board(int fd)
{
	char text[32] = "";

	assert_true(read(fd, text, sizeof(text) - 1) > 0);
	assert_string_equal(text, BOARD_TEXT);
	close(fd);
}

static void assert_stream_is_board(FILE *stream)
{
	assert_non_null(stream);
	assert_is_board(dup(fileno(stream)));
	fclose(stream);
}

static void every_way_to_open_finds_the_file(void **state)
{
	assert_is_board(open(BOARD, O_RDONLY));
	assert_is_board(open64(BOARD, O_RDONLY));
	assert_is_board(openat(AT_FDCWD, BOARD, O_RDONLY));
	assert_is_board(openat64(AT_FDCWD, BOARD, O_RDONLY));
	assert_is_board(CALL("__open_2", int(const char *, int))(BOARD, O_RDONLY));
	assert_is_board(CALL("__openat64_2", int(int, const char *, int))(AT_FDCWD, BOARD, 0));
	assert_stream_is_board(fopen(BOARD, "r"));
	assert_stream_is_board(fopen64(BOARD, "r"));
	assert_stream_is_board(freopen(BOARD, "r", fopen("/dev/null", "r")));
}

static void every_way_to_examine_finds_the_file(void **state)
{
	struct stat status[4] = { 0 };
	struct statx extended;
	char path[PATH_MAX];

	stat(BOARD, &status[0]);
	lstat(BOARD, &status[1]);
	fstatat(AT_FDCWD, BOARD, &status[2], 0);
	CALL("__xstat", int(int, const char *, struct stat *))(0, BOARD, &status[3]);
	for (size_t i = 0; i < ARRAY_SIZE(status); i++)
		assert_int_equal(status[i].st_size, strlen(BOARD_TEXT));
	assert_int_equal(statx(AT_FDCWD, BOARD, 0, STATX_SIZE, &extended), 0);
	assert_int_equal(extended.stx_size, strlen(BOARD_TEXT));
	assert_int_equal(access(BOARD, R_OK) | eaccess(BOARD, R_OK), 0);
	assert_int_equal(faccessat(AT_FDCWD, BOARD, R_OK, 0), 0);
	assert_true(readlink(DEVICE "/device/driver", path, sizeof(path)) > 0);
	assert_non_null(realpath(BOARD, path));
	assert_is_board((int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY));
}

static int is_device(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static void listings_show_the_device(void **state)
{
	struct dirent **entries;
	glob_t found;

	assert_int_equal(scandir("/sys/class/infiniband", &entries, is_device, NULL), 1);
	assert_string_equal(entries[0]->d_name, "mlx4_0");
	free(entries[0]);
	free(entries);
	assert_int_equal(glob("/sys/class/infiniband/*/board_*", 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, 1);
	assert_string_equal(found.gl_pathv[0], BOARD);
	globfree(&found);
}

static void the_node_is_a_character_device_that_takes_no_command(void **state)
{
	int fd = open("/dev/infiniband/uverbs0", O_RDWR);
	struct stat status;

	assert_int_equal(stat("/dev/infiniband/uverbs0", &status), 0);
	assert_true(S_ISCHR(status.st_mode));
	assert_true(fd >= 0);
	assert_int_equal(write(fd, "command", 8), -1);
	close(fd);
	assert_int_equal(access("/dev/infiniband/uverbs1", F_OK), -1);
	assert_int_equal(errno, ENOENT);
}

static void assert_same_as_kernel(const char *path)
{
	struct statx ours = { 0 }, kernels = { 0 };

	assert_int_equal(statx(AT_FDCWD, path, 0, STATX_INO, &ours),
			 syscall(SYS_statx, AT_FDCWD, path, 0, STATX_INO, &kernels));
	assert_int_equal(ours.stx_ino, kernels.stx_ino);
}

/* Seeded paths from the pieces of ours, none with a whole name of ours in the right place. */
static void no_other_path_is_touched(void **state)
{
	static const char *const pieces[] = {
		"/sys",	       "/dev",	    "/class",	       "/null",
		"/net",	       "/module",   "/misc",	       "/infiniban",
		"/mlx4_0",     "/mlx4_cor", "/infiniband_xyz", "/rdma_cm2",
		"/infinibands"
	};
	unsigned int seed = 1;

	for (int i = 0; i < 3000; i++) {
		char path[128];
		int length = snprintf(path, sizeof(path), "%s", pieces[i % 2]);

		for (int depth = rand_r(&seed) % 4; depth; depth--)
			length += snprintf(path + length, sizeof(path) - length, "%s",
					   pieces[rand_r(&seed) % ARRAY_SIZE(pieces)]);
		assert_same_as_kernel(path);
	}
}

static void modes_and_errors_pass_through(void **state)
{
	char path[2 * PATH_MAX] = DEVICE "/";
	struct stat status;
	int fd;

	umask(0);
	fd = open("made", O_CREAT | O_WRONLY, 0653);
	assert_int_equal(fstat(fd, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0653);
	close(fd);
	errno = EDOM;
	assert_int_equal(access(BOARD, R_OK), 0);
	assert_int_equal(errno, EDOM);
	memset(path + strlen(path), 'x', PATH_MAX);
	assert_int_equal(access(path, F_OK), -1);
	assert_int_equal(errno, ENAMETOOLONG);
}

static bool first_member_is_locked(const struct ibv_device *device)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = LOCK_BYTE_MEMBER(0), .l_len = 1 };
	char path[PATH_MAX];
	int fd;

	/* This descriptor stays open too, or it would drop the lock. */
	snprintf(path, sizeof(path), "%s/../../../../verbena-state", device->ibdev_path);
	fd = open(path, O_RDWR);
	return fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_WRLCK;
}

/* First, so that the library attaches while the device is open. */
static void an_open_device_keeps_its_place_in_the_fabric(void **state)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = ibv_open_device(devices[0]);
	char path[PATH_MAX];

	assert_non_null(context);
	assert_non_null(realpath(DEVICE, path));
	assert_string_equal(path, devices[0]->ibdev_path);
	assert_true(first_member_is_locked(devices[0]));
	ibv_close_device(context);
	ibv_free_device_list(devices);
}

static void a_child_reads_the_files_and_leaves_them(void **state)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!!access(DEVICE "/ports/1/counters/port_rcv_data", R_OK));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_is_board(open(BOARD, O_RDONLY));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_open_device_keeps_its_place_in_the_fabric),
		cmocka_unit_test(every_way_to_open_finds_the_file),
		cmocka_unit_test(every_way_to_examine_finds_the_file),
		cmocka_unit_test(listings_show_the_device),
		cmocka_unit_test(the_node_is_a_character_device_that_takes_no_command),
		cmocka_unit_test(no_other_path_is_touched),
		cmocka_unit_test(modes_and_errors_pass_through),
		cmocka_unit_test(a_child_reads_the_files_and_leaves_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
