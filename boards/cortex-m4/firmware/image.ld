/* Follows a script made from chip.toml, which gives FLASH, RAM and stack_bytes. The stack comes first in RAM,
 * so that an overflow faults. The operands come next: loads pipeline only within one block of memory. */
ENTRY(on_reset)

SECTIONS {
    .text : {
        flash_start = .;
        KEEP(*(.vectors))
        *(.text .text.*)
        *(.rodata .rodata.*)
        . = ALIGN(4);
        constructors_start = .;
        KEEP(*(SORT(.init_array.*) .init_array))
        constructors_end = .;
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    .stack (NOLOAD) : {
        . += stack_bytes;
        stack_top = .;
    } > RAM
    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss.agent_arena)
        *(.bss .bss.* COMMON)
        . = ALIGN(8);
        bss_end = .;
    } > RAM
    .data : ALIGN(8) {
        data_start = .;
        *(.data .data.*)
        . = ALIGN(8);
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);
    end = data_end; /* newlib's heap */
}
