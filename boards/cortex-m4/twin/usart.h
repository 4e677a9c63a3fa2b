/* The chip's UART on standard input and output. Bytes take no time on the line. */
#ifndef TWIN_USART_H
#define TWIN_USART_H

#include <stdbool.h>
#include <stdint.h>

extern struct usart {
    bool sleeps_when_polled; /* the image is an agent, which has nothing else to do */
    bool input_ended;
    bool is_starved; /* the image keeps polling for input that has ended */
    uint64_t last_traffic_at;
} usart;

bool usart_has_input(void);
/* The same, as the image asks it: one that keeps asking is made to wait for input. */
bool usart_poll(void);
uint8_t usart_receive(void);
void usart_send(uint8_t byte);

/* Writes pending output, and waits this long for input if there is none; -1 is for ever. */
void usart_exchange(int milliseconds);
void usart_flush(void);

#endif
