/* Both caches are direct-mapped and 4 KiB. The variant's code lies at a fixed distance from the timed loop, and
 * its data and the arena at fixed places in a page, so that a change to the agent moves no figure. The distances are
 * arbitrary, but every stored figure depends on them. */
MEMORY { RAM : ORIGIN = 0x10000000 + 48K, LENGTH = 256K - 48K }
ENTRY(start)
PHDRS { image PT_LOAD; }

SECTIONS {
    stack_top = ORIGIN(RAM);
    .text : {
        KEEP(*(.start))
        */agent.o(.text*) */frame.o(.text*) */sweep.o(.text*) */strict.o(.text*) */statics.o(.text*)
        */inspect.o(.text*)
        */soc_start.o(.text*) */rv32.o(.text*)
        *(.text.board_read .text.board_write .text.board_watch_* .text.board_strict_* .text.soc_report_trap)
        *(.text.command_watch .text.command_stack .text.call_[!l]*)
        */rows.o(.text*)
        /* These run between the warm-up and the timed chain. Here they evict the least of it. */
        . = ALIGN(64);
        timed_code = .;
        . += 44;
        */call.o(.text*) *(.text.command_time)
        *(.text.time_chain* .text.board_cycles)
        . = MAX(., timed_code + 1740);
        *(.text .text.*)
    } > RAM : image
    .agent_data ALIGN(4K) : {
        data_page = .;
        */agent.o(.rodata* .srodata*) */call.o(.rodata* .srodata*) */soc_board.o(.rodata* .srodata* .data*)
        . = ALIGN(4);
        constructors_start = .;
        KEEP(*(SORT(.init_array.*) .init_array))
        constructors_end = .;
        /* Clear of the sets where the arena's first operands lie. */
        . = MAX(., data_page + 2K - 256);
        *(.bss.prepared) /* the agent reads it after the warm-up */
        . = MAX(., data_page + 2K + 155);
    } > RAM
    .rodata . : { *(.rodata .rodata.* .srodata .srodata.*) } > RAM
    .data : {
        *(.data .data.* .sdata .sdata.*)
        . = ALIGN(4);
    } > RAM
    .arena ALIGN(4K) (NOLOAD) : { *(.bss.agent_arena) } > RAM
    .bss (NOLOAD) : {
        bss_start = .;
        *(.sbss .sbss.* .bss .bss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM
    /DISCARD/ : { *(.eh_frame .comment .note.*) }
}
