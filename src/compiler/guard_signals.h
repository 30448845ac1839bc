/* The guard's handlers for the signals of a crash. */
#pragma once

#include <signal.h>

/* Runs in the handler, on the crashed thread. If it returns, the application gets the signal. */
typedef void (*trefoil_crash_cb)(const char *reason);

/* These two are counted, and the callback is the same each time. */
void trefoil_signals_install(trefoil_crash_cb on_crash);
void trefoil_signals_remove(void);

/* Blocks every other signal on this thread, and unblocks these. */
void trefoil_signals_accept_only_crashes(void);
