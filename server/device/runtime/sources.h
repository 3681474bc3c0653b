/* Puts a program's source together from the embedded files of kernels/. */
#pragma once

#define MOST_SOURCES 8

/* The files up to the first NULL, with all that they include, each once. The caller frees the text. NULL if the host
 * has no room for it. */
char *join_sources(const char *const names[MOST_SOURCES]);
