/* UTF-8, strictly: no overlong forms, no surrogates and nothing past U+10FFFF. */
#ifndef SG_UTF8_H
#define SG_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the character that starts the `available` bytes at `text`, or 0 if none does. */
size_t sg_utf8_decode(const char *text, size_t available, uint32_t *code);

/* Whether a terminal or a log viewer would act on this character, and not just show it. */
bool sg_is_control(uint32_t code);

#endif
