/* The guest's address space. Map all of it before the machine starts. */
#ifndef TWIN_MEMORY_H
#define TWIN_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <unicorn/unicorn.h>

/* Bases and sizes are multiples of this. */
#define MEMORY_PAGE 4096u

/* `permissions` are Unicorn's UC_PROT bits. Returns the zeroed bytes. */
uint8_t *memory_map(uint32_t base, uint32_t size, unsigned permissions);

/* Shows the region at `target` a second time at `base`. */
void memory_alias(uint32_t base, uint32_t target);

/* Accesses of 1, 2 or 4 bytes at absolute addresses. */
struct device {
    uint32_t (*read)(uint32_t address, unsigned size);
    void (*write)(uint32_t address, unsigned size, uint32_t value);
    bool is_timed; /* wants machine_now to be exact to the instruction, which makes each access slower */
};
void memory_map_device(uint32_t base, uint32_t size, const struct device *device);

/* The host's view of guest memory, or NULL unless all of it is there with these permissions. */
void *memory_at(uint32_t address, uint32_t size, unsigned permissions);

/* Where the region that holds this address starts. */
uint32_t memory_start(uint32_t address);

/* Gives the same memory to one more engine. */
void memory_attach(uc_engine *engine);

/* The instruction that last accessed a timed device. */
extern uint32_t memory_timed_access_at;

/* Whether code has run from memory that the guest can write. */
extern bool memory_has_writable_code;

/* The latest access that was refused. */
extern struct refusal {
    bool happened;
    uc_mem_type type;
    uint32_t address;
} memory_refusal;

#endif
