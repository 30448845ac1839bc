/* Crashes that no program is known to cause. tests/icd/guard.c has those that one can. */

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "pipe/p_screen.h"
#include "trefoil/compiler.h"

#define FAILS_WITH(work, part)                                                                     \
   do {                                                                                            \
      const char *reason_ = trefoil_guard(work, NULL, true);                                       \
      CHECK(reason_ && strstr(reason_, part));                                                     \
   } while (0)

static void
do_nothing(void *data)
{
}

/* The signal that ends a process whose compiler does `work`, or 0. */
static int
fatal_signal(void (*work)(void *))
{
   if (fork() == 0) {
      setrlimit(RLIMIT_CORE, &(struct rlimit){0});
      trefoil_guard(work, NULL, true);
      _exit(0);
   }
   int status;
   CHECK(wait(&status) > 0);
   return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void
abort_in_driver(struct pipe_screen *screen, nir_shader *nir, bool optimize)
{
   abort();
}

static void
finish(void *data)
{
   static struct pipe_screen screen = {.finalize_nir = abort_in_driver};
   trefoil_nir_finish(b->shader, &(struct trefoil_target){.screen = &screen},
                      &(struct trefoil_blob_layout){0});
}

CASE(a_driver_s_assertion_ends_the_process)
{
   EQ(fatal_signal(finish), SIGABRT);
}

static void
initialise(void)
{
   static bool has_tried;
   if (!has_tried) {
      has_tried = true;
      abort();
   }
}

/* As a static initialiser of C++ is run. */
static void
initialise_once(void *data)
{
   static pthread_once_t once = PTHREAD_ONCE_INIT;
   pthread_once(&once, initialise);
}

CASE(a_lock_that_a_crash_left_fails_only_the_builds_that_need_it)
{
   FAILS_WITH(initialise_once, "aborted");
   FAILS_WITH(initialise_once, "left a lock held");
   CHECK(!trefoil_guard(do_nothing, NULL, true));
}

static void
crash_under_glsl_types_lock(void *data)
{
   glsl_array_type((const glsl_type *)8, 1, 0);
}

CASE(a_crash_under_the_lock_of_glsl_types_fails_every_later_build)
{
   FAILS_WITH(crash_under_glsl_types_lock, "SIGSEGV");
   FAILS_WITH(do_nothing, "left a lock held");
   CHECK(trefoil_guard_lasting_damage());
}

/* glibc finds this with an arena locked. */
static void
free_twice(void *data)
{
   void *volatile blocks[] = {malloc(4096), malloc(4096), malloc(4096)};
   free(blocks[1]);
   free(blocks[1]);
}

CASE(a_crash_inside_malloc_ends_the_process)
{
   EQ(fatal_signal(free_twice), SIGABRT);
}

static void
use_up_the_stack(void *data)
{
   while (true)
      *(volatile char *)alloca(64 << 10) = 0;
}

CASE(a_stack_overflow_is_a_crash_like_any_other)
{
   FAILS_WITH(use_up_the_stack, "SIGSEGV");
   CHECK(!trefoil_guard(do_nothing, NULL, true));
}
