/* Reset, and the handlers that report faults. */
#include "board.h"
#include "firmware.h"
#include <string.h>

#define FAULT_STACK_BYTES 1024
#define STRING(text) #text
#define EXPANDED(macro) STRING(macro)

typedef void handler(void);

/* From the linker script. */
extern uint8_t flash_start[], stack_top[], bss_start[], bss_end[], data_start[], data_end[], data_in_flash[];
extern handler *const constructors_start[], *const constructors_end[];

_Noreturn void on_reset(void) {
    REGISTER(SCB_VTOR) = (uint32_t)flash_start; /* a boot loader leaves its own table in use */
    REGISTER(SCB_CPACR) |= CPACR_FPU;
    __asm__ volatile("dsb\n\tisb" : : : "memory");
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    board_init();
    for (handler *const *constructor = constructors_start; constructor < constructors_end; constructor++)
        (*constructor)();
    agent_main();
}

static const char *fault_cause(uint32_t status) {
    static const struct {
        uint32_t bits;
        const char *cause;
    } causes[] = {
        {CFSR_STKERR, "stack overflow or a bad stack pointer"},
        {CFSR_PRECISERR | CFSR_IMPRECISERR, "bus fault on a data access"},
        {CFSR_IBUSERR | CFSR_IACCVIOL, "jump to an address that holds no code"},
        {CFSR_UNDEFINSTR, "undefined instruction"},
        {CFSR_INVSTATE, "jump without the Thumb bit (assembly needs `.type NAME, %function`)"},
        {CFSR_UNALIGNED, "unaligned access"},
    };
    for (size_t i = 0; i < sizeof causes / sizeof causes[0]; i++)
        if (status & causes[i].bits)
            return causes[i].cause;
    return "hard fault";
}

__attribute__((used)) static _Noreturn void report_fault(const uint32_t *frame, uint32_t exception) {
    const uint32_t status = REGISTER(SCB_CFSR);
    const uint32_t address = status & CFSR_STKERR ? REGISTER(SCB_AFSR) : frame[6];
    /* Only a twin raises NMI, for board_deadline. */
    agent_report_fault(exception == NMI ? "hung past its deadline" : fault_cause(status), address);
    for (;;)
        board_read(); /* until the host resets us */
}

/* The faulting code's stack may be the trouble. */
__attribute__((used, aligned(8))) static uint8_t fault_stack[FAULT_STACK_BYTES];

__attribute__((naked)) static void on_fault(void) {
    __asm__("mov r0, sp\n\t"
            "mrs r1, ipsr\n\t"
            "ldr r2, =fault_stack + " EXPANDED(FAULT_STACK_BYTES));
    __asm__("mov sp, r2\n\t"
            "b report_fault\n\t"
            ".ltorg");
}

/* Silicon's answer to the calls meant for a twin. */
static void on_svc(void) {}

/* The other faults stay disabled, and so escalate to HardFault. */
__attribute__((section(".vectors"), used)) static handler *const vectors[FIRST_IRQ] = {
    [0] = (handler *)stack_top, [1] = on_reset,       [NMI] = on_fault,           [HARD_FAULT] = on_fault,
    [SV_CALL] = on_svc,         [PEND_SV] = on_fault, [SYS_TICK] = board_on_tick,
};
