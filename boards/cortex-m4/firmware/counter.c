/* Counting cycles with what every Cortex-M4 has. CYCCNT counts, and SysTick runs beside it: as a witness
 * that nobody has moved CYCCNT, and on a chip without a timer of its own, to count CYCCNT's wraps. */
#include "arm-twin/calls.h"
#include "board.h"
#include "firmware.h"

#define TICK_BITS 24
#define TICK_MASK ((1u << TICK_BITS) - 1)
/* Two readings of the witness differ only by how their loads were fetched. */
#define WITNESS_SLACK 16

static bool has_clock, is_counting;
/* As the running request began. */
static uint32_t origin, witness;
static volatile uint32_t ticks;

void board_init(void) {
    has_clock = chip_start();
}

void board_on_tick(void) {
    ticks++;
}

__attribute__((weak)) bool chip_timer_start(void) {
    return true;
}

/* The first interrupt comes 2^24 cycles into a request, and only into one that reads the counter. */
__attribute__((weak)) uint64_t chip_timer_cycles(void) {
    REGISTER(SYST_CSR) = SYST_ENABLE | SYST_CORE_CLOCK | SYST_TICKINT;
    return origin + ((uint64_t)ticks << TICK_BITS);
}

/* The counters start at the handshake and not at reset, because a probe may clear DEMCR as it detaches. */
enum board_counter board_counter(void) {
    REGISTER(DEMCR) |= DEMCR_TRCENA;
    REGISTER(DWT_CTRL) |= DWT_CYCCNTENA;
    const uint32_t before = REGISTER(DWT_CYCCNT);
    is_counting = has_clock && chip_timer_start() && REGISTER(DWT_CYCCNT) != before;
    return is_counting ? BOARD_COUNTER_CYCLES : BOARD_COUNTER_NONE;
}

/* The timer gives the time roughly and CYCCNT the correction, so that no branch is needed. */
uint64_t board_cycles(void) {
    const uint64_t coarse = chip_timer_cycles();
    return coarse + (uint64_t)(int32_t)(REGISTER(DWT_CYCCNT) - (uint32_t)coarse);
}

/* One counts down and the other up, so their sum stands still, modulo 2^24. */
__attribute__((noinline)) static uint32_t read_witness(void) {
    return REGISTER(SYST_CVR) + REGISTER(DWT_CYCCNT);
}

static void begin_request(void) {
    REGISTER(SYST_RVR) = TICK_MASK;
    REGISTER(SYST_CSR) = SYST_ENABLE | SYST_CORE_CLOCK;
    REGISTER(SYST_CVR) = 0;
    ticks = 0;
    origin = REGISTER(DWT_CYCCNT);
    witness = read_witness();
}

static void end_request(void) {
    REGISTER(SYST_CSR) &= ~(uint32_t)SYST_TICKINT;
    const uint32_t drift = (read_witness() - witness + WITNESS_SLACK) & TICK_MASK;
    if (is_counting && drift > 2 * WITNESS_SLACK) {
        agent_report_fault("stopped or moved the cycle counter", DWT_CYCCNT);
        for (;;)
            board_read(); /* until the host resets us */
    }
}

void board_deadline(uint32_t seconds) {
    if (seconds)
        begin_request();
    else
        end_request();
    twin_call(TWIN_DEADLINE, seconds);
}
