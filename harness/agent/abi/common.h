/* Shared by the assembly files beside this one. Each defines:
 *   agent_checked_call  see call.h. Its own state is static, because the callee may spoil any register.
 *   agent_empty         returns at once.
 *   agent_frame_small and agent_frame_large  write the deepest word of a frame of known size, to
 *                       calibrate the stack measurement. */
#define SMALL_FRAME_BYTES 64
#define LARGE_FRAME_BYTES 1024

/* Register n holds CANARY + n during a checked call. */
#define CANARY 0x6B3D91C0

/* Above the saved registers' bits: the rest of the caller's state, which a checked call also puts right.
 * protocol.py's State has the same bits. */
#define STATE_DIRECTION 0x02000000
#define STATE_FLOAT_CONTROL 0x04000000
#define STATE_X87_CONTROL 0x08000000
#define STATE_X87_STACK 0x10000000
#define STATE_INTERRUPT_MASK 0x20000000
#define STATE_RESERVED_REGISTER 0x40000000
