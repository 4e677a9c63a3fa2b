/* Addresses and bits of the core (the ARMv7-M Architecture Reference Manual), for the firmware and the twin.
 */
#ifndef FIELDLAB_CORE_H
#define FIELDLAB_CORE_H

#define DWT_CTRL 0xE0001000u
#define DWT_CYCCNT 0xE0001004u
#define SYST_CSR 0xE000E010u
#define SYST_RVR 0xE000E014u
#define SYST_CVR 0xE000E018u
#define NVIC_ISER 0xE000E100u
#define NVIC_IPR 0xE000E400u
#define SCB_CPUID 0xE000ED00u
#define SCB_ICSR 0xE000ED04u
#define SCB_VTOR 0xE000ED08u
#define SCB_AIRCR 0xE000ED0Cu
#define SCB_SHPR 0xE000ED18u
#define SCB_CFSR 0xE000ED28u
#define SCB_HFSR 0xE000ED2Cu
#define SCB_AFSR 0xE000ED3Cu /* zero on silicon; the twin leaves a faulting PC there */
#define SCB_CPACR 0xE000ED88u
#define DEMCR 0xE000EDFCu
enum { SYST_ENABLE = 1, SYST_TICKINT = 2, SYST_CORE_CLOCK = 4, SYST_COUNTFLAG = 1 << 16 };
enum { DWT_CYCCNTENA = 1, DEMCR_TRCENA = 1 << 24, CPACR_FPU = 0xF << 20 };
enum {
    CFSR_IACCVIOL = 1,
    CFSR_IBUSERR = 1 << 8,
    CFSR_PRECISERR = 1 << 9,
    CFSR_IMPRECISERR = 1 << 10,
    CFSR_STKERR = 1 << 12,
    CFSR_UNDEFINSTR = 1 << 16,
    CFSR_INVSTATE = 1 << 17,
    CFSR_UNALIGNED = 1 << 24,
};

enum exception { NMI = 2, HARD_FAULT = 3, SV_CALL = 11, PEND_SV = 14, SYS_TICK = 15, FIRST_IRQ = 16 };

#endif
