#include "usart.h"
#include "arm-twin/host.h"
#include "arm-twin/machine.h"
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* Reads of the status this close together, with no byte moved, are a wait for input. Sending never waits,
 * but may look at TXE and TC a few times. */
#define POLLING_GAP_CYCLES 500
#define POLLS_BEFORE_WAITING 4
/* Between waits the image runs on, so that its own time-outs expire. */
#define POLLS_PER_WAIT 10000
#define WAIT_MILLISECONDS 10
#define POLLS_UNTIL_STARVED 100000

struct usart usart;

static uint8_t input[8192], output[8192];
static size_t input_next, input_end, output_end;
static uint64_t last_poll_at, polls;

void usart_flush(void) {
    for (size_t sent = 0; sent < output_end;) {
        const ssize_t written = write(STDOUT_FILENO, output + sent, output_end - sent);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            exit(EXIT_TWIN_FAILED);
        sent += written < 0 ? 0 : (size_t)written;
    }
    output_end = 0;
}

void usart_exchange(int milliseconds) {
    usart_flush();
    struct pollfd line = {.fd = STDIN_FILENO, .events = POLLIN};
    if (input_next < input_end || usart.input_ended || poll(&line, 1, milliseconds) <= 0)
        return;
    const ssize_t length = read(STDIN_FILENO, input, sizeof input);
    input_next = 0;
    input_end = length < 0 ? 0 : (size_t)length;
    usart.input_ended = length == 0 || (length < 0 && errno != EINTR && errno != EAGAIN);
}

bool usart_has_input(void) {
    return input_next < input_end;
}

bool usart_poll(void) {
    polls = machine.cycles - last_poll_at <= POLLING_GAP_CYCLES ? polls + 1 : 0;
    last_poll_at = machine.cycles;
    if (input_next == input_end && polls >= POLLS_BEFORE_WAITING) {
        if (usart.sleeps_when_polled)
            usart_exchange(-1);
        else if (polls % POLLS_PER_WAIT == POLLS_BEFORE_WAITING)
            usart_exchange(WAIT_MILLISECONDS);
        if (usart.input_ended && (usart.sleeps_when_polled || polls >= POLLS_UNTIL_STARVED)) {
            usart.is_starved = true;
            machine.attention_at = 0;
        }
    }
    return usart_has_input();
}

static void note_traffic(void) {
    polls = 0;
    usart.last_traffic_at = machine.cycles;
}

uint8_t usart_receive(void) {
    note_traffic();
    return input_next < input_end ? input[input_next++] : 0;
}

void usart_send(uint8_t byte) {
    note_traffic();
    if (output_end == sizeof output)
        usart_flush();
    output[output_end++] = byte;
}
