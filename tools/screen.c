/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shows frames of text: in place on a terminal, and one after another anywhere else. */
#include "tools/screen.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "tools/verbena.h"

#define HOME_AND_CLEAR "\033[H\033[J"

static bool in_place, reads_keys;
static struct termios saved_modes;
static sigset_t waiting_mask;
static volatile sig_atomic_t ending;

/* In the background, a touch of the terminal's input or modes would stop us. */
static bool has_keyboard(void)
{
	return reads_keys && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

/* Before each wait, since a shell sets its own modes while we are suspended. */
static void take_keyboard(void)
{
	struct termios modes = saved_modes;

	modes.c_lflag &= ~(ICANON | ECHO);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

static void return_keyboard(void)
{
	if (has_keyboard())
		tcsetattr(STDIN_FILENO, TCSANOW, &saved_modes);
}

static void note_ending(int number)
{
	ending = true;
}

/* They are blocked except in ppoll(), so none can come between the check and the wait. */
static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM };
	sigset_t caught;

	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		sigaddset(&caught, numbers[i]);
		sigaction(numbers[i], &(struct sigaction){ .sa_handler = note_ending }, NULL);
	}
	sigprocmask(SIG_BLOCK, &caught, NULL);
}

void screen_open(void)
{
	const char *type = get_variable("TERM");

	sigprocmask(SIG_BLOCK, NULL, &waiting_mask);
	in_place = isatty(STDOUT_FILENO) && type && strcmp(type, "dumb") != 0;
	reads_keys = in_place && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
		     !tcgetattr(STDIN_FILENO, &saved_modes) && !atexit(return_keyboard);
	if (reads_keys)
		catch_signals();
}

static void show_what_fits(const char *frame)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || size.ws_row < 2 || !size.ws_col)
		size = (struct winsize){ .ws_row = 24, .ws_col = 80 };
	fputs(HOME_AND_CLEAR, stdout);
	for (unsigned int row = 1; *frame && row < size.ws_row; row++) {
		size_t length = strcspn(frame, "\n"), shown = min(length, size.ws_col);

		/* Not in the middle of a character. */
		while (shown && (frame[shown] & 0xc0) == 0x80)
			shown--;
		printf("%.*s\n", (int)shown, frame);
		frame += length + (frame[length] == '\n');
	}
}

void screen_show(const char *frame)
{
	if (in_place)
		show_what_fits(frame);
	else
		puts(frame);
	finish_output();
}

/* It looks for a key or a signal even if the deadline has passed, as it always may under load. */
bool screen_wait(uint64_t deadline)
{
	do {
		struct pollfd input = { .fd = has_keyboard() ? STDIN_FILENO : -1,
					.events = POLLIN };
		uint64_t now = clock_now(), left = deadline - min(now, deadline);
		struct timespec rest = { .tv_sec = (time_t)(left / SECOND),
					 .tv_nsec = (long)(left % SECOND) };
		char key;

		if (input.fd >= 0)
			take_keyboard();
		if (ppoll(&input, 1, &rest, &waiting_mask) > 0 && has_keyboard() &&
		    (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
			return false;
	} while (!ending && clock_now() < deadline);
	return !ending;
}
