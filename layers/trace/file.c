/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A process takes a stretch of the file for itself by adding spaces after the closing bracket and
 * then moving the bracket to their end. Only that needs a lock. It then writes each record over its
 * own spaces, never across a block, as a kill can cut a write only between pages. So no record is
 * buffered or torn, and a full disk is met only while spaces are written.
 */
#include "layers/trace/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/cancel.h"
#include "util/reason.h"

#define OPENING                                                             \
	"[{\"ph\":\"M\",\"cat\":\"__metadata\",\"name\":\"verbena_trace\"," \
	"\"pid\":0,\"tid\":0,\"ts\":0,\"args\":{\"version\":"
#define HEADER OPENING "1}}\n"
#define CLOSING "]\n"
#define LENGTH(text) ((off_t)sizeof(text) - 1)

#define MOST_BLOCKS 16
#define HIGH_DESCRIPTOR 500
#define LOCK_PATIENCE_MS 2000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int fd = -1;
static struct stat identity;
static off_t next, end;	    /* of this process's spaces */
static unsigned int blocks; /* in its last stretch */
static bool has_stopped;
static bool lock_is_stuck;

/* The lock belongs to the process, so a child has none of it, and death gives it up. */
static int set_lock(short type)
{
	return fcntl(fd, F_SETLK, &(struct flock){ .l_type = type, .l_len = 1 }) ? -errno : 0;
}

/* A holder that a debugger has stopped must not stop the others. */
static int lock_file(void)
{
	for (int waited = 0;; waited++) {
		int err = set_lock(F_WRLCK);

		if (err != -EAGAIN && err != -EACCES) {
			lock_is_stuck = false;
			return err;
		}
		if (lock_is_stuck || waited == LOCK_PATIENCE_MS)
			return -EAGAIN;
		usleep(1000);
	}
}

/* Past the limit on a file's size, a write would bring SIGXFSZ. */
static int write_whole(const struct iovec *parts, int count, off_t offset)
{
	struct rlimit limit;
	ssize_t length = 0, written;

	for (int i = 0; i < count; i++)
		length += (ssize_t)parts[i].iov_len;
	if (!getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)(offset + length) > limit.rlim_cur)
		return -EFBIG;
	do
		written = pwritev(fd, parts, count, offset);
	while (written < 0 && errno == EINTR);
	return written == length ? 0 : written < 0 ? -errno : -ENOSPC;
}

static int write_text(const char *text, off_t offset)
{
	return write_whole(&(struct iovec){ (void *)text, strlen(text) }, 1, offset);
}

/* Locked. After a kill in extend(), spaces follow the bracket, or there is none. */
static off_t recover_closing(off_t size)
{
	static char tail[(MOST_BLOCKS + 2) * TRACE_BLOCK];
	off_t first = max(size - (off_t)sizeof(tail), 0);
	off_t length = size - first;

	if (pread(fd, tail, length, first) != length || !strchr(" \n", tail[length - 1]))
		return -EBADMSG;
	while (length && strchr(" \n", tail[length - 1]))
		length--;
	if (length && tail[length - 1] == ']')
		return first + length - 1;
	if (size % TRACE_BLOCK && size % TRACE_BLOCK != LENGTH(CLOSING))
		return -EBADMSG;
	return write_text(CLOSING, size) ?: size;
}

/* Locked. Where the bracket is. */
static off_t find_closing(void)
{
	char tail[LENGTH(CLOSING)];
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	if (status.st_dev != identity.st_dev || status.st_ino != identity.st_ino)
		return -EBADF;
	if (status.st_size < LENGTH(HEADER) ||
	    pread(fd, tail, sizeof(tail), status.st_size - LENGTH(CLOSING)) != sizeof(tail))
		return -EBADMSG;
	if (!memcmp(tail, CLOSING, sizeof(tail)))
		return status.st_size - LENGTH(CLOSING);
	return recover_closing(status.st_size);
}

/*
 * Between the two changes the file is not JSON, so they are neighbouring stores wherever a file can
 * be mapped. Populating the pages first gives an error where a store would give SIGBUS.
 */
static int move_closing(off_t from, off_t to)
{
	off_t first = from - from % sysconf(_SC_PAGESIZE);
	size_t length = to + 1 - first;
	void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, first);
	bool is_ready = pages != MAP_FAILED && !madvise(pages, length, MADV_POPULATE_WRITE);
	volatile char *bytes = pages;

	if (is_ready) {
		bytes[from - first] = ' ';
		bytes[to - first] = ']';
	}
	if (pages != MAP_FAILED)
		munmap(pages, length);
	return is_ready ? 0 : write_text(" ", from) ?: write_text("]", to);
}

/* Locked. Stretches grow, so that a short trace stays small. */
static int extend(unsigned int count)
{
	static char spaces[TRACE_BLOCK];
	struct iovec parts[MOST_BLOCKS + 2];
	off_t start = find_closing(), size = start + LENGTH(CLOSING);
	off_t last = (off_t)(align_up(size, TRACE_BLOCK) + (uint64_t)count * TRACE_BLOCK);
	int err;

	if (start < 0)
		return (int)start;
	memset(spaces, ' ', sizeof(spaces));
	parts[0] = (struct iovec){ spaces, align_up(size, TRACE_BLOCK) - size };
	for (unsigned int i = 1; i <= count; i++)
		parts[i] = (struct iovec){ spaces, TRACE_BLOCK };
	parts[count + 1] = (struct iovec){ " \n", LENGTH(CLOSING) };
	err = write_whole(parts, (int)count + 2, size) ?: move_closing(start, last);
	if (err) {
		if (!ftruncate(fd, size))
			write_text(CLOSING, start);
		return err;
	}
	next = start;
	end = last;
	blocks = count;
	return 0;
}

static int take_stretch(void)
{
	int err = lock_file();

	if (err)
		return err;
	err = extend(min(max(2 * blocks, 1), MOST_BLOCKS));
	if (err && blocks)
		err = extend(1);
	set_lock(F_UNLCK);
	return err;
}

/* 0, a negative errno, or 1 to try again. */
static int place(const char *record, size_t length)
{
	if (next % TRACE_BLOCK + length > TRACE_BLOCK)
		next = (off_t)align_up(next, TRACE_BLOCK);
	if (next >= end) {
		int err = take_stretch();

		return err ? err : 1;
	}
	if (pwrite(fd, record, length, next) < 0)
		return errno == EINTR ? 1 : -errno;
	next += (off_t)length;
	return 0;
}

/* The user asked for the trace, and must know that it is not whole. */
static void give_up(int err)
{
	if (err == -EAGAIN && !lock_is_stuck)
		fprintf(stderr,
			"verbena: VERBENA_TRACE: another process keeps the file locked; process %d leaves events out meanwhile\n",
			getpid());
	else if (err != -EAGAIN)
		fprintf(stderr, "verbena: VERBENA_TRACE: process %d stops tracing: %s\n", getpid(),
			err == -EBADMSG ? "something else has changed the file" : strerror(-err));
	lock_is_stuck = err == -EAGAIN;
	has_stopped = !lock_is_stuck;
}

void trace_file_add(const char *record, size_t length)
{
	int saved_errno = errno;
	int cancel_state = lock_uncancellable(&mutex);
	int result = !has_stopped;

	while (result > 0)
		result = place(record, length);
	if (result)
		give_up(result);
	unlock_uncancellable(&mutex, cancel_state);
	errno = saved_errno;
}

/* Locked. */
static int begin_or_check(const char *path)
{
	char head[sizeof(HEADER)] = "";
	ssize_t length = pread(fd, head, LENGTH(HEADER), 0);
	int err = length < 0 ? -errno : length ? 0 : write_text(HEADER CLOSING, 0);

	if (err) {
		if (!length && ftruncate(fd, 0))
			err = -errno;
		return refuse(-err, "cannot write the trace %s: %s", path, strerror(-err));
	}
	if (length && strncmp(head, OPENING, LENGTH(OPENING)) != 0)
		return refuse(EEXIST, "%s exists and is no trace; name a new file", path);
	if (length && strcmp(head, HEADER) != 0)
		return refuse(EEXIST, "%s is a trace of a version other than 1; name a new file",
			      path);
	if (find_closing() < 0)
		return refuse(EEXIST, "the end of the trace %s is damaged; name a new file", path);
	return 0;
}

static int refuse_irregular(const char *path)
{
	return refuse(EINVAL, "the trace %s is not a regular file", path);
}

static int prepare(const char *path)
{
	int err;

	if (fstat(fd, &identity) || !S_ISREG(identity.st_mode))
		return refuse_irregular(path);
	err = lock_file();
	if (err)
		return refuse(-err, "cannot lock the trace %s: %s", path, strerror(-err));
	err = begin_or_check(path);
	set_lock(F_UNLCK);
	return err;
}

/* The parent keeps its stretch. Another of its threads may have had the mutex. */
static void after_fork_in_child(void)
{
	mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	next = 0;
	end = 0;
	blocks = 0;
}

/*
 * A daemon closes every descriptor, and its next file would get a low number and our records.
 * Gives the new descriptor, or @low if the limit allows none.
 */
static int move_up(int low)
{
	int high = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);

	if (high < 0)
		return low;
	close(low);
	return high;
}

int trace_file_open(const char *path)
{
	int err;

	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
	if (fd < 0)
		return errno == EISDIR ? refuse_irregular(path) :
					 refuse(errno, "cannot open the trace %s: %m", path);
	fd = move_up(fd);
	err = prepare(path);
	if (!err && pthread_atfork(NULL, NULL, after_fork_in_child))
		err = refuse(ENOMEM, "no memory for the trace layer's fork handler");
	if (err)
		close(fd);
	return err;
}
