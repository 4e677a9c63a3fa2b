#ifndef FIELDLAB_SHAKE256_H
#define FIELDLAB_SHAKE256_H

#include <stddef.h>
#include <stdint.h>

/* SHAKE256 of `head` followed by `tail`. The prefix keeps it apart from a wrapped library's own. */
void isogeny_shake256(uint8_t *out, size_t out_length, const uint8_t *head, size_t head_length,
                      const uint8_t *tail, size_t tail_length);

#endif
