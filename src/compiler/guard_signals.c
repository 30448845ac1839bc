/* Sharing the signals of a crash with the application.
 *
 * The handlers are there only while a compiler runs, and pass on every signal that is not a
 * compiler's. Meanwhile the application may install a handler that chains to ours. Ours then stays
 * in its chain for good, and installing that same function on top again would close a loop. So
 * there are several layers, each a function of its own that knows what lies below it.
 */

#include "guard_signals.h"

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#include "util/macros.h"

#define NUM_LAYERS 4

struct layer {
   bool in_use;
   struct sigaction previous;
};

static struct crash_signal {
   int number;
   const char *reason;
   struct layer layers[NUM_LAYERS];
} signals[] = {
   {SIGABRT, "the compiler aborted on this program"},
   {SIGBUS, "the compiler crashed on this program, with SIGBUS"},
   {SIGFPE, "the compiler crashed on this program, with SIGFPE"},
   {SIGILL, "the compiler crashed on this program, with SIGILL"},
   {SIGSEGV, "the compiler crashed on this program, with SIGSEGV"},
   {SIGTRAP, "the compiler crashed on this program, with SIGTRAP"},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned num_users;
static trefoil_crash_cb crash_callback;

/* Does what the kernel would have done. The mask is right already: see install(). */
static void
pass_on(struct sigaction *previous, int number, siginfo_t *info, void *context)
{
   const struct sigaction action = *previous;
   const bool is_fault = info->si_code > 0;
   if (action.sa_handler == SIG_IGN && !is_fault)
      return;

   if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
      /* A fault happens again by itself, which keeps its address for the core dump. */
      signal(number, SIG_DFL);
      if (!is_fault || number == SIGTRAP)
         raise(number);
      return;
   }

   if (action.sa_flags & SA_RESETHAND)
      previous->sa_handler = SIG_DFL;
   if (action.sa_flags & SA_SIGINFO)
      action.sa_sigaction(number, info, context);
   else
      action.sa_handler(number);
}

static void
handle(unsigned layer, int number, siginfo_t *info, void *context)
{
   struct crash_signal *crash = signals;
   while (crash->number != number)
      crash++;

   /* A fault, or abort(). What kill() sends is for the process, whichever thread gets it. */
   if (info->si_code > 0 || (info->si_code == SI_TKILL && info->si_pid == getpid()))
      crash_callback(crash->reason);
   pass_on(&crash->layers[layer].previous, number, info, context);
}

#define DEFINE_HANDLER(layer)                                                                      \
   static void handle_##layer(int number, siginfo_t *info, void *context)                          \
   {                                                                                               \
      handle(layer, number, info, context);                                                        \
   }

DEFINE_HANDLER(0)
DEFINE_HANDLER(1)
DEFINE_HANDLER(2)
DEFINE_HANDLER(3)

static void (*const handlers[NUM_LAYERS])(int, siginfo_t *, void *) = {
   handle_0,
   handle_1,
   handle_2,
   handle_3,
};

/* The layer that an action runs, or null if the action is the application's. */
static struct layer *
layer_of(struct crash_signal *crash, const struct sigaction *action)
{
   for (unsigned i = 0; i < NUM_LAYERS; i++) {
      if (action->sa_sigaction == handlers[i])
         return &crash->layers[i];
   }
   return NULL;
}

/* With no layer left, a compiler's crash goes to the application's handler first. */
static void
install(struct crash_signal *crash)
{
   struct sigaction current;
   if (sigaction(crash->number, NULL, &current) != 0 || layer_of(crash, &current))
      return;

   for (unsigned i = 0; i < NUM_LAYERS; i++) {
      struct layer *layer = &crash->layers[i];
      if (layer->in_use && layer->previous.sa_handler != current.sa_handler)
         continue;

      const struct sigaction own = {
         .sa_sigaction = handlers[i],
         .sa_mask = current.sa_mask,
         .sa_flags = SA_SIGINFO | SA_ONSTACK | (current.sa_flags & (SA_NODEFER | SA_RESTART)),
      };
      *layer = (struct layer){.in_use = true, .previous = current};
      sigaction(crash->number, &own, NULL);
      return;
   }
}

/* A handler that the application has set meanwhile stays, and so does the layer below it. */
static void
uninstall(struct crash_signal *crash)
{
   struct sigaction current;
   if (sigaction(crash->number, NULL, &current) != 0)
      return;

   struct layer *layer = layer_of(crash, &current);
   if (layer) {
      sigaction(crash->number, &layer->previous, NULL);
      layer->in_use = false;
   }
}

void
trefoil_signals_install(trefoil_crash_cb on_crash)
{
   pthread_mutex_lock(&lock);
   crash_callback = on_crash;
   if (num_users++ == 0) {
      for (unsigned i = 0; i < ARRAY_SIZE(signals); i++)
         install(&signals[i]);
   }
   pthread_mutex_unlock(&lock);
}

void
trefoil_signals_remove(void)
{
   pthread_mutex_lock(&lock);
   if (--num_users == 0) {
      for (unsigned i = 0; i < ARRAY_SIZE(signals); i++)
         uninstall(&signals[i]);
   }
   pthread_mutex_unlock(&lock);
}

void
trefoil_signals_accept_only_crashes(void)
{
   sigset_t others;
   sigfillset(&others);
   for (unsigned i = 0; i < ARRAY_SIZE(signals); i++)
      sigdelset(&others, signals[i].number);
   pthread_sigmask(SIG_SETMASK, &others, NULL);
}
