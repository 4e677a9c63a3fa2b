/* The chip around the core. */
#ifndef TWIN_PERIPHERALS_H
#define TWIN_PERIPHERALS_H

void peripherals_map(void);

#endif
