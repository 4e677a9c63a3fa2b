#include "engine.h"
#include <stdlib.h>

/* The key's entry, or the empty one that it would take. The table must have been put to. */
struct entry *table_entry(const struct table *table, uint64_t key) {
    for (size_t i = key * 0x9E3779B97F4A7C15u >> 32;; i++) {
        struct entry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->item || entry->key == key)
            return entry;
    }
}

bool table_put(struct table *table, uint64_t key, void *item) {
    if (2 * table->count >= table->capacity) {
        struct table larger = {.capacity = table->capacity ? 2 * table->capacity : 256,
                               .count = table->count};
        if (!(larger.entries = calloc(larger.capacity, sizeof *larger.entries)))
            return false;
        for (size_t i = 0; i < table->capacity; i++)
            if (table->entries[i].item)
                *table_entry(&larger, table->entries[i].key) = table->entries[i];
        free(table->entries);
        *table = larger;
    }
    struct entry *entry = table_entry(table, key);
    if (!entry->item)
        table->count++;
    *entry = (struct entry){key, item};
    return true;
}

void table_free(struct table *table) {
    for (size_t i = 0; i < table->capacity; i++)
        free(table->entries[i].item);
    free(table->entries);
}
