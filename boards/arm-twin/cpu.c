#include "cpu.h"
#include "host.h"
#include "model.h"

#define EPSR_THUMB (1u << 24)
#define PSR_ITSTATE 0x0600FC00u

uc_engine *cpu_engine;

void cpu_check(uc_err error, const char *call) {
    if (error != UC_ERR_OK)
        die(EXIT_TWIN_FAILED, "%s: %s", call, uc_strerror(error));
}

uint32_t cpu_get(int name) {
    uint32_t value = 0;
    CHECKED(uc_reg_read(cpu_engine, name, &value));
    return value;
}

void cpu_set(int name, uint32_t value) {
    CHECKED(uc_reg_write(cpu_engine, name, &value));
}

uint32_t cpu_register(unsigned number) {
    static const int named[] = {UC_ARM_REG_SP, UC_ARM_REG_LR, UC_ARM_REG_PC};
    return cpu_get(number < SP ? UC_ARM_REG_R0 + (int)number : named[number - SP]);
}

bool cpu_is_thumb(void) {
    size_t mode;
    CHECKED(uc_query(cpu_engine, UC_QUERY_MODE, &mode));
    return mode & UC_MODE_THUMB;
}

bool cpu_executes(const struct instruction *instruction) {
    return !is_conditional(instruction) ||
           condition_holds(instruction->condition, cpu_get(UC_ARM_REG_APSR_NZCV));
}

void cpu_resume_access(void) {
    if (model.is_m_profile)
        cpu_set(UC_ARM_REG_EPSR, EPSR_THUMB);
    else if (cpu_get(UC_ARM_REG_CPSR) & PSR_ITSTATE)
        cpu_set(UC_ARM_REG_CPSR, cpu_get(UC_ARM_REG_CPSR) & ~PSR_ITSTATE);
}
