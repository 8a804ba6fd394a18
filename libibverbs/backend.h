/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The seam between the libraries and whatever answers their commands: the kernel, or the software
 * device. Nothing above it knows which.
 *
 * Each operation stands for a system call on a device node, and carries the same bytes. It returns
 * a negative errno on failure, with a reason recorded.
 */
#ifndef LIBIBVERBS_BACKEND_H
#define LIBIBVERBS_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct ib_uverbs_ioctl_hdr;
struct ibv_context;
struct list_node;

#define VERBENA_TROUBLE_SIZE 200

/* What has gone wrong with a QP since RESET. Each text is empty, or else a cause. */
struct verbena_qp_trouble {
	char failure[VERBENA_TROUBLE_SIZE];    /* it is in an error state */
	char all_lost[VERBENA_TROUBLE_SIZE];   /* none of its UD or UC messages found a process */
	char first_drop[VERBENA_TROUBLE_SIZE]; /* it dropped such a message, silently */
	unsigned int dropped_from;	       /* that message's sender */
};

struct verbena_backend {
	/* Prepares for discovery, and gives the folder that stands for /sys. It is never freed. */
	int (*sysfs_root)(const char **path);

	/*
	 * Optional. Appends a malloc'ed struct verbs_sysfs_dev to @devices for each device. If this
	 * is missing or fails, the library reads the folder above instead.
	 */
	int (*discover)(struct list_node *devices);

	/* Opens a node of /dev/infiniband, such as "uverbs0". @number is 0 if it is not known. */
	int (*open)(const char *node, dev_t number);

	/* Closes any descriptor that open() or a command's reply gave. */
	void (*close)(int fd);

	/* Runs one command. A reply goes to the address that the command names. */
	int (*write)(int fd, const void *command, size_t length);

	/* Runs one method. -ENOTTY says that there is only write(). */
	int (*ioctl)(int fd, struct ib_uverbs_ioctl_hdr *method);

	/* Takes one completion or asynchronous event, waiting unless @fd is O_NONBLOCK. */
	int (*read_event)(int fd, void *event, size_t length);

	/* Optional. Called once for a context that is otherwise ready, to attach a layer to it. */
	int (*attach)(struct ibv_context *context);

	/* write() and ioctl() record no reason. Their caller, who knows the command, gives one. */
	bool bare_errors;

	/* Optional. Whether registered memory is safe across fork() without the library's help. */
	bool (*copies_on_fork)(void);

	/* open() gives a character device, which another process can take over. */
	bool importable;

	/* Optional. Whether commands are in the extended dialect. Valid after sysfs_root(). */
	bool (*is_extended)(void);

	/*
	 * Optional. If the oldest send of QP @qpn on descriptor @fd is being held back, as by a
	 * peer with no receive posted, says why in @text and returns true. Like the next, it gives
	 * up if the device is stuck.
	 */
	bool (*why_waiting)(int fd, unsigned int qpn, char *text, size_t size);

	/*
	 * Optional. Fills in @trouble, which is zeroed. Gives -EBUSY rather than hang, since a
	 * signal's handler may have called exit() from inside the device.
	 */
	int (*find_trouble)(int fd, unsigned int qpn, struct verbena_qp_trouble *trouble);

	/* Optional. While @down, no packet passes between this process's QPs and that port. */
	void (*cut_port)(int fd, unsigned int port, bool down);
};

/* The backend of this process, chosen on first use. */
int verbena_get_backend(const struct verbena_backend **backend);

/* The one export of the software device's plug-in, verbena/softhca.so beside this library. */
#define VERBENA_BACKEND_SYMBOL "verbena_backend_1"

#endif
