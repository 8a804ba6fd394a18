/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writes text and figures that came from elsewhere, so that they stay text. */
#ifndef TOOLS_TEXT_H
#define TOOLS_TEXT_H

#include <stdint.h>
#include <stdio.h>

/* A short string that can be passed straight to printf(): in_bytes(n).text. */
struct figure {
	char text[24];
};

/* With quotes. A byte that is not part of valid UTF-8 becomes U+FFFD. */
void put_json_string(FILE *out, const char *text);
/* Replaces control characters and invalid UTF-8 with '?', in place. Returns @text. */
char *make_printable(char *text);

/* "64 KiB", "1.5 GiB" */
struct figure in_bytes(uint64_t bytes);
/* "999", "1.23k", "45.6M" */
struct figure in_thousands(double number);

#endif
