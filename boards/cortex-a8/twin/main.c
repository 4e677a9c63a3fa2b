/* Runs a static armhf Linux program on a modelled Cortex-A8.
 *     twin AGENT                                serves the calls of arm-twin/calls.h
 *     twin PROGRAM MAX_CYCLES [ARGUMENT]...     any program, until it ends; 0 is no limit */
#include "arm-twin/cpu.h"
#include "arm-twin/executable.h"
#include "arm-twin/host.h"
#include "arm-twin/machine.h"
#include "arm-twin/memory.h"
#include "arm-twin/requests.h"
#include "kernel.h"
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define STACK_TOP 0xBF000000u
#define STACK_BYTES (8u << 20)
#define ARGUMENT_BYTES (1u << 20)
#define PROGRAM_LIMIT 0x40000000u

#define CPSR_USER 0x10u
#define CPACR_VFP (0xFu << 20)
#define FPEXC_ENABLE (1u << 30)
/* As Linux reports the AM335x: half, thumb, fastmult, vfp, edsp, thumbee, neon, vfpv3, tls and vfpd32. */
#define HARDWARE_CAPABILITIES 0x8B8D6u

static bool is_agent;
static uint64_t max_cycles = UINT64_MAX;

static uint32_t page_start(uint32_t address) {
    return address & ~(MEMORY_PAGE - 1);
}

/* Returns the address of the program's headers. */
static uint32_t load(const struct executable *program, const char *path) {
    uint32_t end = 0, headers = 0;
    for (const Elf32_Phdr *segment = program->segments;
         segment < program->segments + program->header->e_phnum; segment++) {
        if (segment->p_type == PT_INTERP || (uint64_t)segment->p_vaddr + segment->p_memsz > PROGRAM_LIMIT)
            die(EXIT_BAD_INPUT, "%s: not a static Linux program within the first GiB", path);
        if (segment->p_type != PT_LOAD || !segment->p_memsz)
            continue;
        const uint32_t start = page_start(segment->p_vaddr);
        end = page_start(segment->p_vaddr + segment->p_memsz + MEMORY_PAGE - 1);
        const unsigned permissions = UC_PROT_READ | (segment->p_flags & PF_W ? UC_PROT_WRITE : 0) |
                                     (segment->p_flags & PF_X ? UC_PROT_EXEC : 0);
        uint8_t *bytes = memory_map(start, end - start, permissions);
        memcpy(bytes + (segment->p_vaddr - start), program->bytes + segment->p_offset, segment->p_filesz);
        if (segment->p_offset == 0)
            headers = segment->p_vaddr + program->header->e_phoff;
    }
    if (!memory_at(program->header->e_entry & ~1u, 2, UC_PROT_EXEC))
        die(EXIT_BAD_INPUT, "%s: not a static Linux program", path);
    kernel_init(end, is_agent);
    return headers;
}

static uint32_t push(uint32_t top, const void *bytes, size_t length) {
    if (STACK_TOP - top + length > ARGUMENT_BYTES)
        die(EXIT_BAD_INPUT, "the arguments may take %u bytes", ARGUMENT_BYTES);
    memcpy(memory_at(top - (uint32_t)length, (uint32_t)length, 0), bytes, length);
    return top - (uint32_t)length;
}

/* The same in every run, whatever the program's path. Returns the stack pointer. */
static uint32_t build_stack(const struct executable *program, uint32_t headers, char **arguments,
                            unsigned count) {
    static const char name[16] = "agent"; /* these also serve as AT_RANDOM's bytes */
    memory_map(STACK_TOP - STACK_BYTES, STACK_BYTES, UC_PROT_READ | UC_PROT_WRITE);
    const uint32_t name_at = push(STACK_TOP, name, sizeof name);
    /* argc, argv with its end, and an empty environment */
    const size_t word_bytes = 4 * (count + 4);
    uint32_t *words = allocate(word_bytes), top = name_at;
    words[0] = count + 1;
    words[1] = name_at;
    for (unsigned i = 0; i < count; i++)
        words[2 + i] = top = push(top, arguments[i], strlen(arguments[i]) + 1);
    const uint32_t auxiliary[][2] = {
        {AT_PHDR, headers},
        {AT_PHENT, sizeof(Elf32_Phdr)},
        {AT_PHNUM, program->header->e_phnum},
        {AT_PAGESZ, MEMORY_PAGE},
        {AT_HWCAP, HARDWARE_CAPABILITIES},
        {AT_RANDOM, name_at},
        {AT_NULL, 0},
    };
    top = (top & ~7u) - word_bytes % 8;
    return push(push(top, auxiliary, sizeof auxiliary), words, word_bytes);
}

static void serve(enum stop stop) {
    switch (stop) {
    case STOP_SVC:
        if (!is_agent || !serve_twin_call())
            kernel_serve();
        break;
    case STOP_BREAKPOINT:
        kernel_signal(SIGTRAP);
        break;
    case STOP_BAD_ACCESS:
        kernel_signal(SIGSEGV);
        break;
    case STOP_UNALIGNED:
        kernel_signal(SIGBUS);
        break;
    case STOP_UNDEFINED:
        kernel_signal(SIGILL);
        break;
    case STOP_OFFENCE:
        report_offence(machine.offence);
        break;
    default:
        if (machine.cycles >= max_cycles)
            machine_finish(EXIT_IMAGE_FAILED, "stopped at the limit on cycles");
        machine.attention_at = machine.cycles + HOST_CHECK_CYCLES;
        if (machine.attention_at > max_cycles)
            machine.attention_at = max_cycles;
        host_check_owner();
        if (host_deadline_passed())
            kernel_signal(SIGALRM);
    }
}

int main(int argc, char **argv) {
    if (argc < 2)
        die(EXIT_BAD_INPUT, "usage: %s PROGRAM [MAX_CYCLES [ARGUMENT]...]", argv[0]);
    is_agent = argc == 2;
    if (!is_agent && strtoull(argv[2], NULL, 10))
        max_cycles = strtoull(argv[2], NULL, 10);
    const struct executable program = executable_open(argv[1]);
    const unsigned count = is_agent ? 0 : (unsigned)argc - 3;
    const uint32_t stack = build_stack(&program, load(&program, argv[1]), argv + argc - count, count);
    machine_follow_data(FOR_FIDELITY, !is_agent);
    machine_create();
    cpu_set(UC_ARM_REG_C1_C0_2, CPACR_VFP);
    cpu_set(UC_ARM_REG_FPEXC, FPEXC_ENABLE);
    cpu_set(UC_ARM_REG_CPSR, CPSR_USER);
    cpu_set(UC_ARM_REG_SP, stack);
    machine_jump(program.header->e_entry);
    for (;;)
        serve(machine_run());
}
