/* Values and labels of the steps that only compute. Both are handled as integers of up to 16 bytes. */
#include "engine.h"
#include <string.h>

typedef unsigned __int128 wide;
typedef __int128 signed_wide;

#define EVERY_BYTE (~(wide)0 / 255)

static inline wide get(const uint8_t *bytes, unsigned size) {
    uint32_t word;
    uint64_t doubleword;
    wide value = 0;
    switch (size) {
    case 0:
        return 0;
    case 1:
        return *bytes;
    case 4:
        memcpy(&word, bytes, 4);
        return word;
    case 8:
        memcpy(&doubleword, bytes, 8);
        return doubleword;
    default:
        memcpy(&value, bytes, 16);
        return value & ~(wide)0 >> (128 - 8 * size);
    }
}

static inline void put(uint8_t *bytes, unsigned size, wide value) {
    switch (size) {
    case 1:
        *bytes = (uint8_t)value;
        break;
    case 4:
        memcpy(bytes, &value, 4);
        break;
    case 8:
        memcpy(bytes, &value, 8);
        break;
    case 16:
        memcpy(bytes, &value, 16);
        break;
    default:
        for (unsigned i = 0; i < size; i++, value >>= 8)
            bytes[i] = (uint8_t)value;
    }
}

uint64_t value_of(const struct shared *file, unsigned offset, unsigned size) {
    return (uint64_t)get(file->values + offset, size);
}

static inline uint8_t joined(wide labels) {
    uint64_t all = (uint64_t)labels | (uint64_t)(labels >> 64);
    all |= all >> 32;
    all |= all >> 16;
    return (uint8_t)(all | all >> 8);
}

uint8_t label_of(const struct shared *file, unsigned offset, unsigned size) {
    if (size <= 16)
        return joined(get(file->labels + offset, size));
    return label_of(file, offset, 16) | label_of(file, offset + 16, size - 16);
}

/* 0xFF for each byte that is not zero. */
static inline wide nonzero_bytes(wide x) {
    const wide low = EVERY_BYTE * 0x7F, top = (((x & low) + low) | x) & ~low;
    return top | (top - (top >> 7));
}

static inline signed_wide extended(wide x, unsigned size) {
    return (signed_wide)(x << (128 - 8 * size)) >> (128 - 8 * size);
}

static inline wide value_from(const struct step *step, wide a, wide b) {
    const unsigned size = step->a_size, bits = 8 * size;
    switch ((enum code)step->code) {
    case ZEXT:
        return a;
    case SEXT:
        return extended(a, size);
    case ADD:
        return a + b;
    case SUB:
        return a - b;
    case MULT:
        return a * b;
    case DIV:
        return b ? a / b : 0;
    case REM:
        return b ? a % b : a;
    case SDIV:
        return extended(b, size) == -1 ? -a : b ? (wide)(extended(a, size) / extended(b, size)) : 0;
    case SREM:
        return extended(b, size) == -1 ? 0 : b ? (wide)(extended(a, size) % extended(b, size)) : a;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case LEFT:
        return b < bits ? a << b : 0;
    case RIGHT:
        return b < bits ? a >> b : 0;
    case SRIGHT:
        return extended(a, size) >> (b < bits ? b : bits - 1);
    case EQUAL:
        return a == b;
    case NOTEQUAL:
        return a != b;
    case LESS:
        return a < b;
    case LESSEQUAL:
        return a <= b;
    case SLESS:
        return extended(a, size) < extended(b, size);
    case SLESSEQUAL:
        return extended(a, size) <= extended(b, size);
    case CARRY:
        return (a + b) << (128 - bits) < a << (128 - bits);
    case SCARRY:
        return (~(a ^ b) & (a ^ (a + b))) >> (bits - 1) & 1;
    case SBORROW:
        return ((a ^ b) & (a ^ (a - b))) >> (bits - 1) & 1;
    case POPCOUNT:
        return __builtin_popcountll((uint64_t)a);
    case LZCOUNT:
        return a ? __builtin_clzll((uint64_t)a) + bits - 64 : bits;
    default:
        __builtin_trap();
    }
}

/* A carry moves only upwards. */
static inline wide carried(wide labels) {
    labels |= labels << 8;
    labels |= labels << 16;
    labels |= labels << 32;
    return labels | labels << 64;
}

/* The label of the sign, in every byte from `first` up. */
static inline wide sign_labels(wide labels, unsigned size, unsigned first) {
    return first < 16 ? EVERY_BYTE * (uint8_t)(labels >> (8 * size - 8)) << 8 * first : 0;
}

static inline wide shifted_labels(const struct step *step, wide labels, wide count) {
    const unsigned size = step->a_size;
    if (count >= 8 * size)
        return step->code == SRIGHT ? sign_labels(labels, size, 0) : 0;
    const unsigned least = (unsigned)count & ~7u, spill = count % 8 ? 8 : 0;
    if (step->code == LEFT)
        return labels << least | labels << least << spill;
    const wide moved = labels >> least | labels >> least >> spill;
    return step->code == RIGHT ? moved : moved | sign_labels(labels, size, size - least / 8);
}

void compute(struct shared *file, const struct step *step) {
    const wide a = get(file->values + step->a, step->a_size), b = get(file->values + step->b, step->b_size);
    const wide of_a = get(file->labels + step->a, step->a_size);
    const wide of_b = get(file->labels + step->b, step->b_size);
    wide labels = of_a | of_b, value = value_from(step, a, b);
    if (labels) {
        switch ((enum code)step->code) {
        case ZEXT:
            break;
        case SEXT:
            labels |= sign_labels(of_a, step->a_size, step->a_size);
            break;
        case AND: /* a public byte of zeros decides the result */
            labels &= nonzero_bytes(a | of_a) & nonzero_bytes(b | of_b);
            break;
        case OR:
            labels &= nonzero_bytes(~a | of_a) & nonzero_bytes(~b | of_b);
            break;
        case XOR:
            value &= ~nonzero_bytes(labels);
            break;
        case LEFT:
        case RIGHT:
        case SRIGHT:
            labels = of_b ? EVERY_BYTE * joined(labels) : shifted_labels(step, of_a, b);
            break;
        case MULT:
        case ADD:
        case SUB:
            labels = step->code == MULT && (!(a | of_a) || !(b | of_b)) ? 0 : carried(labels);
            value &= ~nonzero_bytes(labels);
            break;
        case SLESS: /* how p-code takes a sign */
            labels = b | of_b ? joined(labels) : (uint8_t)sign_labels(of_a, step->a_size, 0);
            break;
        default: /* a truth value or a count; run.c stops at a labelled division */
            labels = joined(labels);
            value = 0;
        }
    }
    put(file->values + step->out, step->size, value);
    put(file->labels + step->out, step->size, labels);
}
