/* Turning the crash of a compiler into a failed build.
 *
 * clang, the SPIR-V translator and spirv_to_nir all assert or fault on some programs. So each runs
 * on a thread of its own, which a signal handler ends where it stands. What the thread had
 * allocated is lost, and so is its stack, since LLVM's global lists may point into it.
 *
 * The handler is there only while a compiler runs, and passes on every signal that is not a
 * compiler's.
 */

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trefoil/compiler.h"
#include "util/macros.h"
#include "util/u_thread.h"

/* clang and NIR recurse as deeply as the program nests, by several KiB for each token. */
#define STACK_SIZE       (sizeof(void *) * 64 << 20)
#define STACK_FENCE_SIZE (1 << 20)
/* The handler's own stack, for when the compiler has used up the thread's. */
#define HANDLER_STACK_SIZE (64 << 10)

static struct {
   int number;
   const char *reason;
   struct sigaction previous;
} signals[] = {
   {SIGABRT, "the compiler aborted on this program"},
   {SIGBUS, "the compiler crashed on this program, with SIGBUS"},
   {SIGFPE, "the compiler crashed on this program, with SIGFPE"},
   {SIGILL, "the compiler crashed on this program, with SIGILL"},
   {SIGSEGV, "the compiler crashed on this program, with SIGSEGV"},
   {SIGTRAP, "the compiler crashed on this program, with SIGTRAP"},
};

struct guard {
   void (*work)(void *);
   void *data;
   const char *reason;
};

/* A key, since a handler may not touch a library's thread_local: the first use allocates. */
static pthread_key_t current;
static pthread_once_t current_once = PTHREAD_ONCE_INIT;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned num_guards;

static void
create_key(void)
{
   pthread_key_create(&current, NULL);
}

void
trefoil_guard_abandon(const char *reason)
{
   struct guard *guard = pthread_getspecific(current);
   guard->reason = reason;

   /* pthread_exit would unwind, and run destructors on whatever state the compiler was in. */
   syscall(SYS_exit, 0);
   __builtin_unreachable();
}

static void
handle(int number, siginfo_t *info, void *context)
{
   unsigned i = 0;
   while (signals[i].number != number)
      i++;

   const bool is_fault = info->si_code > 0;
   if (pthread_getspecific(current) && (is_fault || info->si_pid == getpid()))
      trefoil_guard_abandon(signals[i].reason);

   const struct sigaction *previous = &signals[i].previous;
   if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN ||
       previous->sa_flags & SA_RESETHAND) {
      /* A fault happens again by itself, which keeps its address for the core dump. */
      sigaction(number, previous, NULL);
      if (!is_fault || number == SIGTRAP)
         raise(number);
   } else if (previous->sa_flags & SA_SIGINFO) {
      previous->sa_sigaction(number, info, context);
   } else {
      previous->sa_handler(number);
   }
}

static bool
is_handled(int number)
{
   struct sigaction action;
   return sigaction(number, NULL, &action) == 0 && action.sa_sigaction == handle;
}

static void
add_guard(void)
{
   const struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};

   pthread_mutex_lock(&lock);
   for (unsigned i = 0; i < ARRAY_SIZE(signals); i++) {
      if (num_guards == 0 && !is_handled(signals[i].number)) {
         sigaction(signals[i].number, NULL, &signals[i].previous);
         sigaction(signals[i].number, &action, NULL);
      }
   }
   num_guards++;
   pthread_mutex_unlock(&lock);
}

static void
remove_guard(void)
{
   pthread_mutex_lock(&lock);
   num_guards--;
   for (unsigned i = 0; i < ARRAY_SIZE(signals); i++) {
      /* A handler that the application has set meanwhile stays. */
      if (num_guards == 0 && is_handled(signals[i].number))
         sigaction(signals[i].number, &signals[i].previous, NULL);
   }
   pthread_mutex_unlock(&lock);
}

static void *
run(void *data)
{
   struct guard *guard = data;
   char handler_stack[HANDLER_STACK_SIZE];
   stack_t previous_stack;
   sigset_t others;

   sigfillset(&others);
   for (unsigned i = 0; i < ARRAY_SIZE(signals); i++)
      sigdelset(&others, signals[i].number);
   pthread_sigmask(SIG_SETMASK, &others, NULL);
   u_thread_setname("trefoil:compile");

   sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof(handler_stack)},
               &previous_stack);
   pthread_setspecific(current, guard);
   guard->work(guard->data);
   pthread_setspecific(current, NULL);
   sigaltstack(&previous_stack, NULL);
   return NULL;
}

static bool
run_on_thread(struct guard *guard, void *stack)
{
   pthread_attr_t attributes;
   pthread_t thread;
   if (pthread_attr_init(&attributes) != 0)
      return false;
   const bool ran = mprotect(stack, STACK_FENCE_SIZE, PROT_NONE) == 0 &&
                    pthread_attr_setstack(&attributes, stack, STACK_SIZE) == 0 &&
                    pthread_create(&thread, &attributes, run, guard) == 0 &&
                    pthread_join(thread, NULL) == 0;
   pthread_attr_destroy(&attributes);
   return ran;
}

const char *
trefoil_guard(void (*work)(void *), void *data)
{
   struct guard guard = {work, data, NULL};
   const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
   void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);
   if (stack == MAP_FAILED)
      return "there is no memory for the compiler's stack";

   pthread_once(&current_once, create_key);
   add_guard();
   const bool ran = run_on_thread(&guard, stack);
   remove_guard();

   if (!guard.reason)
      munmap(stack, STACK_SIZE);
   return ran ? guard.reason : "the compiler's thread did not start";
}
