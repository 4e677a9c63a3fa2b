/* The twin's side of calls.h. */
#ifndef TWIN_REQUESTS_H
#define TWIN_REQUESTS_H

#include <stdbool.h>

/* After an SVC: serves the request if it is one of calls.h. */
bool serve_twin_call(void);

/* Has the agent tell its host that the instruction at PC did this. */
void report_offence(const char *cause);

#endif
