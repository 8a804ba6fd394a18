/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Warnings, and the providers' debug log. */
#include "libibverbs/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "libibverbs/driver.h"
#include "util/number.h"

static unsigned long long log_level = VERBS_LOG_LEVEL_NONE;
static FILE *log_file;

PRINTF_LIKE(1, 0) static void print_warning(const char *format, va_list args)
{
	int saved_errno = errno;
	char text[1024];

	vsnprintf(text, sizeof(text), format, args);
	fprintf(stderr, "libibverbs: Warning: %s\n", text);
	errno = saved_errno;
}

void log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_warning(format, args);
	va_end(args);
}

void log_notice(const char *format, ...)
{
	va_list args;

	if (!secure_getenv("IBV_SHOW_WARNINGS"))
		return;
	va_start(args, format);
	print_warning(format, args);
	va_end(args);
}

static void open_log(void)
{
	const char *level = secure_getenv("VERBS_LOG_LEVEL");
	const char *path = secure_getenv("VERBS_LOG_FILE");

	if (!level || !parse_number(level, 0, 1, UINT32_MAX, &log_level))
		return;
	if (path)
		log_file = fopen(path, "ae");
	if (!log_file)
		log_file = stderr;
}

void __verbs_log(struct verbs_context *ctx, uint32_t level, const char *fmt, ...)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int saved_errno = errno;
	va_list args;

	pthread_once(&once, open_log);
	if (log_file && level <= log_level) {
		errno = saved_errno; /* for %m */
		va_start(args, fmt);
		vfprintf(log_file, fmt, args);
		va_end(args);
		fflush(log_file);
	}
	errno = saved_errno;
}
