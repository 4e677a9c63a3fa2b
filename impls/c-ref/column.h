/* The sum of one column of a product: at most FP_WORDS + 2 double words, so three words hold it. */
#ifndef C_REF_COLUMN_H
#define C_REF_COLUMN_H

#include <fieldlab/fp.h>

/* Optimising compilers for 64-bit targets turn these comparisons into adds with carry. Everywhere else they
 * may branch on them, so the second form has no comparison. */
#if FP_WORD_BITS == 64 && defined(__OPTIMIZE__)

typedef struct {
    fp_dword low;
    fp_word high;
} column;

static inline void add_product(column *sum, fp_word a, fp_word b) {
    const fp_dword product = (fp_dword)a * b;
#if defined(__clang__) || __GNUC__ <= 12
    sum->low += product;
    sum->high += sum->low < product;
#else
    /* gcc 14 and 16 branch on a comparison of double words. A product's high word has room for a carry. */
    const fp_word first = (fp_word)sum->low + (fp_word)product;
    const fp_word carried = (fp_word)(product >> FP_WORD_BITS) + (first < (fp_word)product);
    const fp_word second = (fp_word)(sum->low >> FP_WORD_BITS) + carried;
    sum->low = (fp_dword)second << FP_WORD_BITS | first;
    sum->high += second < carried;
#endif
}

/* Only at the start of a column, where the sum is below (FP_WORDS + 2) * 2^FP_WORD_BITS. */
static inline void add_word(column *sum, fp_word word) {
    sum->low += word;
}

/* Returns the column's word, and leaves its carry as the start of the next column. */
static inline fp_word next_column(column *sum) {
    const fp_word word = (fp_word)sum->low;
    sum->low = (sum->low >> FP_WORD_BITS) | ((fp_dword)sum->high << FP_WORD_BITS);
    sum->high = 0;
    return word;
}

#else

typedef struct {
    fp_word low;
    fp_dword high;
} column;

static inline void add_product(column *sum, fp_word a, fp_word b) {
    const fp_dword total = (fp_dword)a * b + sum->low;
    sum->low = (fp_word)total;
    sum->high += total >> FP_WORD_BITS;
}

static inline void add_word(column *sum, fp_word word) {
    add_product(sum, word, 1);
}

static inline fp_word next_column(column *sum) {
    const fp_word word = sum->low;
    sum->low = (fp_word)sum->high;
    sum->high >>= FP_WORD_BITS;
    return word;
}

#endif
#endif
