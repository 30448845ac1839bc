/* Crashes of the compiler, and the application's own signals while it runs. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"

RUN_ON("llvmpipe")

#define CRASH "#pragma clang __debug crash\n"
#define ABORT "#pragma clang __debug llvm_fatal_error\n"

static void
refused(const char *source, const char *why)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   EQ(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
   HAS(reason, why);
   OK(clReleaseProgram(program));
}

static volatile sig_atomic_t num_counted;

static void
count_signal(int)
{
   num_counted++;
}

CASE(a_crash_fails_only_the_build)
{
   signal(SIGABRT, count_signal);
   refused(CRASH, "the compiler crashed on this program");
   refused(ABORT, "the compiler aborted on this program");
   check_usable();

   /* The application's handlers are back, and have heard nothing. */
   CHECK(signal(SIGSEGV, SIG_DFL) == SIG_DFL);
   raise(SIGABRT);
   EQ(num_counted, 1);
}

BARE_CASE(no_guard_lets_a_crash_through)
{
   if (fork() == 0) {
      setrlimit(RLIMIT_CORE, &(struct rlimit){0});
      setenv("TREFOIL_DEBUG", "no_guard", 1);
      set_up();
      check_usable();
      refused(ABORT, "");
      exit(0);
   }
   int status;
   CHECK(wait(&status) > 0);
   CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

static void *
build_from_fifo(void *)
{
   char folder[4096];
   char source[8192];
   CHECK(getcwd(folder, sizeof(folder)));
   sprintf(source, "#include \"%s/fifo\"\nkernel void k(global int *o) { *o = V; }", folder);
   return kernel(source);
}

/* Calls `action` while clang is running on another thread, waiting for a header. */
static void
during_a_compile(void (*action)(void))
{
   static const char header[] = "#define V 7\n";
   pthread_t thread;
   CHECK(!mkfifo("fifo", 0600) && !pthread_create(&thread, NULL, build_from_fifo, NULL));
   const int fifo = open("fifo", O_WRONLY);
   action();
   EQ(write(fifo, header, strlen(header)), strlen(header));

   void *built;
   CHECK(!close(fifo) && !pthread_join(thread, &built) && !unlink("fifo"));
   EQ(result_of(built), 7);
}

static sigjmp_buf recovery;
static sigset_t mask_in_handler;

static void
recover(int, siginfo_t *info, void *)
{
   pthread_sigmask(SIG_BLOCK, NULL, &mask_in_handler);
   siglongjmp(recovery, info->si_addr == (void *)16 ? 1 : 2);
}

static void
fault(void)
{
   int *volatile nowhere = (int *)16;
   const int jumped = sigsetjmp(recovery, 1);
   if (!jumped)
      *nowhere = 0;
   EQ(jumped, 1);
}

CASE(another_thread_s_fault_reaches_its_handler_with_its_mask)
{
   struct sigaction action = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO | SA_NODEFER};
   sigaddset(&action.sa_mask, SIGUSR1);
   CHECK(!sigaction(SIGSEGV, &action, NULL));

   during_a_compile(fault);
   CHECK(sigismember(&mask_in_handler, SIGUSR1) && !sigismember(&mask_in_handler, SIGSEGV));
}

static struct sigaction below_chain;
static volatile sig_atomic_t num_chained;

static void
chain(int number, siginfo_t *info, void *context)
{
   EQ(num_chained++, num_counted);
   below_chain.sa_sigaction(number, info, context);
}

static void
install_chain(void)
{
   const struct sigaction action = {.sa_sigaction = chain, .sa_flags = SA_SIGINFO};
   CHECK(!sigaction(SIGBUS, &action, &below_chain));
}

static void
raise_bus_error(void)
{
   raise(SIGBUS);
}

CASE(a_handler_that_chains_to_the_guard_s_makes_no_loop)
{
   signal(SIGBUS, count_signal);
   during_a_compile(install_chain);
   raise_bus_error();
   during_a_compile(raise_bus_error);
   raise_bus_error();
   EQ(num_chained, 3);
   EQ(num_counted, 3);
}

static long
mapped_mebibytes(void)
{
   long pages;
   FILE *file = fopen("/proc/self/statm", "r");
   CHECK(file && fscanf(file, "%ld", &pages) == 1 && !fclose(file));
   return pages * getpagesize() >> 20;
}

CASE(an_ordinary_refusal_leaks_no_stack)
{
   long before = 0;
   for (int round = 0; round < 9; round++) {
      refused("kernel void k(", "error");
      refused("kernel void k(global int *o) { if (*o) k(o); }", "is recursive");
      refused("void f(void); kernel void k() { f(); }", "f");
      refused("kernel void k(global int *o) { int a[1 << 21]; *o = a[*o]; }", "private variable");
      if (round == 0)
         before = mapped_mebibytes();
   }
   CHECK(mapped_mebibytes() - before < 16);
}

CASE(a_build_fits_under_a_limit_on_the_address_space)
{
   const struct rlimit limit = {(mapped_mebibytes() + 400) << 20, RLIM_INFINITY};
   CHECK(!setrlimit(RLIMIT_AS, &limit));
   /* The comment keeps it out of the cache. */
   build("kernel void k(global int *o) { *o = 7; } // __DATE__", "");
}
