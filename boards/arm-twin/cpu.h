/* The guest's registers. */
#ifndef TWIN_CPU_H
#define TWIN_CPU_H

#include "decode.h"
#include <unicorn/unicorn.h>

#define CHECKED(call) cpu_check(call, #call)
void cpu_check(uc_err error, const char *call);

/* The engine that holds them now. */
extern uc_engine *cpu_engine;

/* Registers by Unicorn's names, and core registers by number. */
uint32_t cpu_get(int name);
void cpu_set(int name, uint32_t value);
uint32_t cpu_register(unsigned number);
bool cpu_is_thumb(void);

/* Whether the flags let this instruction take effect. */
bool cpu_executes(const struct instruction *instruction);

/* Ends every hook that lets a load or store go on. Unicorn writes out ITSTATE for such a hook, but it must be
 * clear while a block runs: a later block would take its first instructions for conditional ones. */
void cpu_resume_access(void);

#endif
