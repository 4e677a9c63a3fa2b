/* Two engines share the guest's memory. The plain one calls us once a block. The tracing one also calls us
 * before each instruction, and we compute data addresses from the registers: Unicorn's memory hooks take
 * time in proportion to the length of the block. Each keeps its translations while the other runs. */
#include "machine.h"
#include "blocks.h"
#include "cpu.h"
#include "host.h"
#include "memory.h"
#include "model.h"
#include "watch.h"

/* QEMU's numbers for exceptions, as the interrupt hook gets them. */
enum { QEMU_SVC = 2, QEMU_PREFETCH_ABORT, QEMU_DATA_ABORT, QEMU_BREAKPOINT = 7, QEMU_EXCEPTION_EXIT };

#define TRANSLATION_BYTES (128u << 20)
#define MAX_DIVISIONS 1024

struct machine machine;

static uc_engine *plain_engine, *tracing_engine;
static uint32_t divisions[MAX_DIVISIONS], division_count;

static const struct visit *current;
static const struct instruction *cursor; /* within the current block */
static bool is_stopping;
static enum stop stop;

static void request_stop(enum stop reason) {
    stop = reason;
    is_stopping = true;
    uc_emu_stop(cpu_engine);
}

static void on_block(uc_engine *unused_engine, uint64_t address, uint32_t size, void *unused) {
    (void)unused_engine, (void)unused;
    if (is_stopping || size == 0)
        return;
    if (machine.cycles >= machine.attention_at && !current->after->it_state) {
        request_stop(STOP_ATTENTION);
        return;
    }
    const bool jumped = address != current->address + current->size ||
                        (current->branches_to_next && cpu_executes(last_instruction(current->block)));
    const struct visit *visit = blocks_visit((uint32_t)address, size, current->after, jumped);
    if (visit->is_spin && machine.stops_at_spin) {
        request_stop(STOP_SPIN);
        return;
    }
    machine.cycles += visit->cycles;
    machine.instructions += visit->count;
    if (visit->may_unmask)
        machine.attention_at = 0;
    if (watch_is_on)
        watch_block(visit);
    current = visit;
    cursor = visit->block->instructions;
}

static uint32_t magnitude(const struct instruction *division, unsigned source) {
    const uint32_t value = cpu_register(division->sources[source]);
    return division->id == ARM_INS_SDIV && (int32_t)value < 0 ? -value : value;
}

/* Up to the instruction's constant offset, which is the same in every run. */
static uint32_t data_address(const struct instruction *instruction) {
    const uint32_t base = instruction->base == PC ? 0 : cpu_register(instruction->base);
    if (instruction->index == NO_REGISTER)
        return base;
    uint64_t index = cpu_register(instruction->index);
    if (instruction->index_shift_type == ARM_SFT_LSL)
        index <<= instruction->index_shift;
    else if (instruction->index_shift_type == ARM_SFT_LSR)
        index >>= instruction->index_shift;
    else if (instruction->index_shift_type == ARM_SFT_ASR)
        index = (uint64_t)((int64_t)(int32_t)index >> instruction->index_shift);
    else if (instruction->index_shift_type == ARM_SFT_ROR)
        index = (index << 32 | index) >> instruction->index_shift;
    return instruction->subtracts_index ? base - (uint32_t)index : base + (uint32_t)index;
}

static void on_instruction(uc_engine *unused_engine, uint64_t address, uint32_t size, void *unused) {
    (void)unused_engine, (void)size, (void)unused;
    if (is_stopping)
        return;
    while (cursor->address < address && cursor < last_instruction(current->block))
        cursor++;
    if (cursor->operation == OP_DIVIDE) {
        const unsigned cycles = model_divide(magnitude(cursor, 0), magnitude(cursor, 1));
        machine.cycles += cycles;
        if (cpu_engine == tracing_engine)
            watch_cycles(cursor->address, cycles);
    } else if (cursor->base != NO_REGISTER && cpu_engine == tracing_engine && cpu_executes(cursor)) {
        watch_data(cursor->address, data_address(cursor));
    }
}

static void on_exception(uc_engine *unused_engine, uint32_t number, void *unused) {
    (void)unused_engine, (void)unused;
    request_stop(number == QEMU_SVC              ? STOP_SVC
                 : number == QEMU_BREAKPOINT     ? STOP_BREAKPOINT
                 : number == QEMU_EXCEPTION_EXIT ? STOP_EXCEPTION_RETURN
                 : number == QEMU_DATA_ABORT     ? STOP_UNALIGNED
                                                 : STOP_UNDEFINED);
}

static uc_engine *new_engine(void) {
    uc_engine *fresh;
    uc_hook hook;
    CHECKED(uc_open(UC_ARCH_ARM, model.is_m_profile ? UC_MODE_THUMB : UC_MODE_ARM, &fresh));
    CHECKED(uc_ctl_set_cpu_model(fresh, model.cpu));
    CHECKED(uc_ctl_set_tcg_buffer_size(fresh, TRANSLATION_BYTES));
    CHECKED(uc_ctl_exits_enable(fresh)); /* with none listed, no address ends a run */
    memory_attach(fresh);
    CHECKED(uc_hook_add(fresh, &hook, UC_HOOK_BLOCK, on_block, NULL, 1, 0));
    CHECKED(uc_hook_add(fresh, &hook, UC_HOOK_INTR, on_exception, NULL, 1, 0));
    return fresh;
}

/* By the Thumb encodings of UDIV and SDIV. Data that looks like one is harmless: it is never executed. */
void machine_find_divisions(uint32_t address, uint32_t size) {
    const uint8_t *code = memory_at(address, size, UC_PROT_EXEC);
    for (uint32_t i = address % 2; code && i + 4 <= size && division_count < MAX_DIVISIONS; i += 2)
        if (code[i + 1] == 0xFB && (code[i] & 0xD0) == 0x90 && code[i + 2] >= 0xF0 && code[i + 3] >= 0xF0)
            divisions[division_count++] = address + i;
}

void machine_create(void) {
    uc_hook hook;
    cpu_engine = plain_engine = new_engine();
    for (uint32_t i = 0; i < division_count; i++)
        CHECKED(
            uc_hook_add(cpu_engine, &hook, UC_HOOK_CODE, on_instruction, NULL, divisions[i], divisions[i]));
}

void machine_trace_data(bool on) {
    static uc_context *context;
    if (on && !tracing_engine) {
        uc_hook hook;
        tracing_engine = new_engine();
        CHECKED(uc_hook_add(tracing_engine, &hook, UC_HOOK_CODE, on_instruction, NULL, 1, 0));
        CHECKED(uc_context_alloc(cpu_engine, &context));
    }
    uc_engine *wanted = on ? tracing_engine : plain_engine;
    if (wanted != cpu_engine) {
        CHECKED(uc_context_save(cpu_engine, context));
        CHECKED(uc_context_restore(wanted, context));
        cpu_engine = wanted;
    }
}

void machine_jump(uint32_t address) {
    static struct visit nowhere;
    nowhere = (struct visit){.address = address & ~1u, .after = blocks_initial_state()};
    current = &nowhere;
    cpu_set(UC_ARM_REG_PC, address);
}

/* Unicorn reports these two hints as undefined instructions, with PC already past them. */
static bool stopped_after_hint(void) {
    if (!current->block || cpu_get(UC_ARM_REG_PC) != current->address + current->size)
        return false;
    const unsigned id = last_instruction(current->block)->id;
    return id == ARM_INS_HINT || id == ARM_INS_YIELD || id == ARM_INS_WFE;
}

enum stop machine_run(void) {
    is_stopping = memory_refusal.happened = false;
    const uc_err error = uc_emu_start(cpu_engine, cpu_get(UC_ARM_REG_PC) | cpu_is_thumb(), 0, 0, 0);
    if (memory_refusal.happened)
        return STOP_BAD_ACCESS;
    if (is_stopping)
        return stop;
    if (error == UC_ERR_OK)
        return STOP_SLEEP;
    return stopped_after_hint() ? STOP_ATTENTION : STOP_UNDEFINED;
}

uint64_t machine_now(void) {
    return machine.cycles - blocks_cycles_after(current, memory_timed_access_at);
}
