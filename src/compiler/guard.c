/* Turning the crash of a compiler into a failed build.
 *
 * clang, the SPIR-V translator and spirv_to_nir all assert or fault on some programs. So each runs
 * on a thread of its own, which a signal handler ends where it stands. What the thread had
 * allocated is lost, and any lock that it held stays held:
 *
 *  - Other threads share the locks of malloc and of GLSL's types, so the dying thread tries both.
 *    A crash under the first ends the process, and one under the second fails every later build.
 *  - Only compilers take the others, such as those of C++'s static initialisers. Once there has
 *    been a crash, a compiler that stops running is ended too.
 */

#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "compiler/glsl_types.h"
#include "guard_signals.h"
#include "trefoil/compiler.h"
#include "util/os_time.h"
#include "util/timespec.h"
#include "util/u_thread.h"

/* clang and NIR recurse as deeply as the program nests, by several KiB for each token. */
#define MAX_STACK_SIZE   (sizeof(void *) * 64 << 20)
#define MIN_STACK_SIZE   (16 << 20)
#define STACK_FENCE_SIZE (1 << 20)
/* LLVM's global lists may point into the outer frames of a thread that crashed. */
#define KEPT_STACK_SIZE (4 << 20)
/* The handler's own stack, for when the compiler has used up the thread's. */
#define HANDLER_STACK_SIZE (64 << 10)

/* Too large for the caches that malloc serves without a lock, and too small for mmap. */
#define PROBE_SIZE (16 << 10)

/* A thread that has not run at all for this many polls is waiting for a lock. */
#define POLL_NS       (ONE_SECOND_IN_NS / 10)
#define STALLED_POLLS 20

#define LOCK_IS_LOST "an earlier crash of the compiler left a lock held, until the process ends"

enum state {
   COMPILING,
   SUSPENDED,
   /* These follow a crash, in order. */
   PROBING_MALLOC,
   PROBING_GLSL_TYPES,
   ABANDONED,
};

struct guard {
   void (*work)(void *);
   void *data;
   _Atomic enum state state;
   /* Why the work did not return. The first reason stays. */
   const char *_Atomic reason;
};

/* A key, since a handler may not touch a library's thread_local: the first use allocates. */
static pthread_key_t current;
static pthread_once_t current_once = PTHREAD_ONCE_INIT;

static atomic_bool has_crashed;
static atomic_bool glsl_types_are_locked;

static void
create_key(void)
{
   pthread_key_create(&current, NULL);
}

static struct guard *
current_guard(void)
{
   pthread_once(&current_once, create_key);
   return pthread_getspecific(current);
}

static void
set_reason(struct guard *guard, const char *reason)
{
   const char *none = NULL;
   atomic_compare_exchange_strong(&guard->reason, &none, reason);
}

/* Blocks for as long as this thread holds either lock. The state then says which. */
static void
probe_locks(struct guard *guard)
{
   guard->state = PROBING_MALLOC;
   trefoil_signals_accept_only_crashes();
   void *volatile probe = malloc(PROBE_SIZE);
   free(probe);
#ifdef __GLIBC__
   /* This locks every arena, and not only the thread's own. */
   malloc_trim(0);
#endif

   guard->state = PROBING_GLSL_TYPES;
   glsl_type_singleton_init_or_ref();
   glsl_type_singleton_decref();

   guard->state = ABANDONED;
}

/* The signal handler calls this too. */
void
trefoil_guard_abandon(const char *reason)
{
   struct guard *guard = current_guard();
   if (!guard || guard->state == SUSPENDED)
      return;

   set_reason(guard, reason);
   has_crashed = true;
   if (guard->state == COMPILING)
      probe_locks(guard);

   /* pthread_exit would unwind, and run destructors on whatever state the compiler was in. */
   syscall(SYS_exit, 0);
}

bool
trefoil_guard_suspend(void)
{
   struct guard *guard = current_guard();
   enum state compiling = COMPILING;
   return guard && atomic_compare_exchange_strong(&guard->state, &compiling, SUSPENDED);
}

void
trefoil_guard_resume(bool was_active)
{
   if (was_active)
      current_guard()->state = COMPILING;
}

const char *
trefoil_guard_lasting_damage(void)
{
   return glsl_types_are_locked ? LOCK_IS_LOST : NULL;
}

static void *
run(void *data)
{
   struct guard *guard = data;
   char handler_stack[HANDLER_STACK_SIZE];
   const stack_t own_stack = {.ss_sp = handler_stack, .ss_size = sizeof(handler_stack)};
   stack_t previous_stack;

   trefoil_signals_accept_only_crashes();
   u_thread_setname("trefoil:compile");

   /* Constant folding must not inherit the application's rounding mode, traps or flushing. */
   fesetenv(FE_DFL_ENV);

   sigaltstack(&own_stack, &previous_stack);
   pthread_setspecific(current, guard);
   guard->work(guard->data);
   guard->state = SUSPENDED;
   pthread_setspecific(current, NULL);
   sigaltstack(&previous_stack, NULL);
   return NULL;
}

static uint64_t
cpu_time(pthread_t thread)
{
   clockid_t clock;
   struct timespec time = {0};
   if (pthread_getcpuclockid(thread, &clock) == 0)
      clock_gettime(clock, &time);
   return timespec_to_nsec(&time);
}

static bool
ends_within_a_poll(pthread_t thread)
{
   struct timespec deadline;
   clock_gettime(CLOCK_REALTIME, &deadline);
   timespec_add_nsec(&deadline, &deadline, POLL_NS);
   return pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT;
}

/* Joins the thread, and ends it first if it waits for a lock that nobody will release. */
static void
watch(struct guard *guard, pthread_t thread)
{
   uint64_t last_time = 0;
   unsigned idle_polls = 0;
   while (!ends_within_a_poll(thread)) {
      const uint64_t time = cpu_time(thread);
      const bool may_be_stuck = has_crashed && guard->state != SUSPENDED && time == last_time;
      idle_polls = may_be_stuck ? idle_polls + 1 : 0;
      last_time = time;

      if (idle_polls == STALLED_POLLS) {
         set_reason(guard, LOCK_IS_LOST);
         pthread_kill(thread, SIGABRT);
      }
   }
}

static bool
run_on_thread(struct guard *guard, void *stack, size_t size)
{
   pthread_attr_t attributes;
   if (pthread_attr_init(&attributes) != 0)
      return false;

   pthread_t thread;
   const bool started = mprotect(stack, STACK_FENCE_SIZE, PROT_NONE) == 0 &&
                        pthread_attr_setstack(&attributes, stack, size) == 0 &&
                        pthread_create(&thread, &attributes, run, guard) == 0;
   pthread_attr_destroy(&attributes);
   if (started)
      watch(guard, thread);
   return started;
}

/* Any thread of the application could hang in its next free(), so this one must not allocate. */
static void
end_process(const char *reason)
{
   static const char why[] = ", inside malloc, so the process cannot go on\n";
   fputs("trefoil: ", stderr);
   fputs(reason, stderr);
   fputs(why, stderr);
   trefoil_guard_suspend();
   abort();
}

static rlim_t
limit_of(int resource)
{
   struct rlimit limit;
   return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* Pages that are never touched cost nothing, unless something counts them. Under a limit, the stack
 * takes only a small share, so as to leave the rest for the heap and for other threads' compiles.
 */
static void *
map_stack(size_t *size)
{
   const rlim_t share = MIN2(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA)) / 64;
   const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
   for (*size = MAX_STACK_SIZE; *size >= MIN_STACK_SIZE; *size /= 2) {
      if (*size > MAX2(share, MIN_STACK_SIZE))
         continue;
      void *stack = mmap(NULL, *size, PROT_READ | PROT_WRITE, flags, -1, 0);
      if (stack != MAP_FAILED)
         return stack;
   }
   return MAP_FAILED;
}

const char *
trefoil_guard(void (*work)(void *), void *data, bool catch_crashes)
{
   if (trefoil_guard_lasting_damage())
      return trefoil_guard_lasting_damage();

   size_t size;
   void *stack = map_stack(&size);
   if (stack == MAP_FAILED)
      return "there is no memory for the compiler's stack";

   struct guard guard = {
      .work = work,
      .data = data,
      .state = catch_crashes ? COMPILING : SUSPENDED,
   };
   pthread_once(&current_once, create_key);
   if (catch_crashes)
      trefoil_signals_install(trefoil_guard_abandon);
   const bool ran = run_on_thread(&guard, stack, size);
   if (catch_crashes)
      trefoil_signals_remove();

   if (guard.state == PROBING_MALLOC)
      end_process(guard.reason);
   if (guard.state == PROBING_GLSL_TYPES)
      glsl_types_are_locked = true;

   munmap(stack, guard.reason ? size - KEPT_STACK_SIZE : size);
   return ran ? guard.reason : "the compiler's thread did not start";
}
