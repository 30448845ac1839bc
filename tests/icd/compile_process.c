/* The compile process: what it keeps from the application, and that the application cannot tell
 * that it is there.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"

RUN_AS("llvmpipe", "llvmpipe", "MESA_SHADER_CACHE_DISABLE=true")

#define CRASH "#pragma clang __debug crash\n"
#define ABORT "#pragma clang __debug llvm_fatal_error\n"
#define USES_V "kernel void k(global int *o) { *o = V; }"

static void
refused(const char *source, const char *why)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   EQ(clBuildProgram(program, 0, NULL, "-I.", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
   char log[8192];
   OK(clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, sizeof(log), log, NULL));
   HAS(log, why);
   OK(clReleaseProgram(program));
}

static void
write_file(const char *path, const char *text)
{
   FILE *file = fopen(path, "w");
   CHECK(file && fputs(text, file) >= 0 && !fclose(file));
}

static void
fail_on_signal(int number)
{
   FAIL("the application got signal %d", number);
}

CASE(a_crash_fails_only_the_build)
{
   signal(SIGABRT, fail_on_signal);
   signal(SIGPIPE, fail_on_signal);
   refused(CRASH, "the compiler crashed on this program");
   check_usable();
   refused(ABORT, "LLVM ERROR");
   check_usable();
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

BARE_CASE(a_build_that_never_ends_is_stopped)
{
   CHECK(!setenv("TREFOIL_COMPILE_SECONDS", "5", 1) && !mkfifo("fifo", 0600));
   set_up();
   refused("#include \"fifo\"\n", "stopped at its limit of 5 s");
   check_usable();
}

BARE_CASE(a_build_that_takes_all_memory_is_stopped)
{
   CHECK(!setenv("TREFOIL_COMPILE_MIB", "300", 1) && !mkfifo("endless", 0600));
   set_up();
   EQ(system("timeout 60 sh -c 'yes >endless' &"), 0);
   refused("#include \"endless\"\n", "stopped at its limit of 300 MiB");
   check_usable();
}

static void *
build_from_fifo(void *)
{
   return kernel_of(build("#include \"fifo\"\n" USES_V, "-I."));
}

CASE(a_build_that_waits_for_a_file_outlasts_a_crash_and_holds_up_no_other)
{
   pthread_t thread;
   CHECK(!mkfifo("fifo", 0600) && !pthread_create(&thread, NULL, build_from_fifo, NULL));
   FILE *fifo = fopen("fifo", "w");
   refused(CRASH, "crashed");
   check_usable();
   sleep(3);

   void *built;
   CHECK(fputs("#define V 7\n", fifo) >= 0 && !fclose(fifo) && !pthread_join(thread, &built));
   EQ(result_of(built), 7);
}

CASE(relative_paths_follow_the_application_s_directory)
{
   CHECK(!mkdir("other", 0700));
   write_file("v.h", "#define V 1\n");
   write_file("other/v.h", "#define V 2\n");
   EQ(result_of(kernel_of(build("#include \"v.h\"\n" USES_V, "-I."))), 1);
   CHECK(!chdir("other"));
   EQ(result_of(kernel_of(build("#include \"v.h\"\n" USES_V, "-I."))), 2);
}

CASE(the_application_gains_no_child_and_its_pipes_still_end)
{
   int ends[2];
   char byte;
   CHECK(!pipe2(ends, O_NONBLOCK));
   const int real_stdout = dup(STDOUT_FILENO);
   CHECK(dup2(ends[1], STDOUT_FILENO) == STDOUT_FILENO);
   check_usable();

   CHECK(dup2(real_stdout, STDOUT_FILENO) == STDOUT_FILENO && !close(ends[1]));
   EQ(read(ends[0], &byte, 1), 0);
   CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
}

CASE(an_application_may_ignore_its_children_and_close_its_streams)
{
   signal(SIGCHLD, SIG_IGN);
   CHECK(!close(STDIN_FILENO) && !close(STDOUT_FILENO));
   check_usable();
   refused(CRASH, "crashed");
}

/* Adopts the compile process, which has left its parent, and returns its number. */
static pid_t
start_compile_process(void)
{
   CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
   check_usable();
   pid_t found = 0;
   glob_t processes;
   CHECK(!glob("/proc/[0-9]*/stat", 0, NULL, &processes));
   for (size_t i = 0; i < processes.gl_pathc; i++) {
      FILE *file = fopen(processes.gl_pathv[i], "r");
      pid_t process, parent;
      if (file && fscanf(file, "%d (trefoil:compile) %*c %d", &process, &parent) == 2 &&
          parent == getpid())
         found = process;
      CHECK(!file || !fclose(file));
   }
   CHECK(found);
   return found;
}

CASE(a_compile_process_that_is_killed_is_replaced)
{
   const pid_t first = start_compile_process();
   CHECK(!kill(first, SIGKILL) && waitpid(first, NULL, 0) == first);
   CHECK(start_compile_process() != first);
}

BARE_CASE(the_compile_process_ends_with_the_application)
{
   CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
   if (fork() == 0) {
      set_up();
      start_compile_process();
      raise(SIGKILL);
   }
   alarm(50);
   int num_ended = 0;
   while (wait(NULL) > 0)
      num_ended++;
   EQ(num_ended, 2);
}

/* As ninja does when a driver is rebuilt during a long test. */
BARE_CASE(the_library_may_be_replaced_while_it_is_in_use)
{
   char path[4096];
   snprintf(path, sizeof(path), "%slibRusticlOpenCL.so.1", getenv("OCL_ICD_VENDORS"));
   const int original = open(path, O_RDONLY), copy = creat("copy.so", 0700);
   while (sendfile(copy, original, NULL, 1 << 30) > 0)
      continue;
   CHECK(!close(copy) && realpath("copy.so", path) && !setenv("OCL_ICD_VENDORS", path, 1));
   set_up();

   CHECK(!unlink("copy.so"));
   write_file("copy.so", "something else");
   check_usable();
   refused(CRASH, "crashed");
}

static int
is_clang(struct dl_phdr_info *library, size_t, void *)
{
   return strstr(library->dlpi_name, "libclang") || strstr(library->dlpi_name, "libLLVMSPIRV");
}

/* PoCL puts its own clang in the global scope, whose symbols have the same names as those of ours. */
BARE_CASE(the_application_s_clang_is_never_called_and_ours_is_not_loaded_beside_it)
{
   write_file("other.c", "void f(void) __asm__(\"_ZN5clang13DiagnosticIDsC1Ev\");\n"
                         "void f(void) { __builtin_trap(); }\n");
   EQ(system("cc -shared -fPIC other.c -o other.so"), 0);
   CHECK(dlopen("./other.so", RTLD_NOW | RTLD_GLOBAL));
   set_up();
   check_usable();
   CHECK(!dl_iterate_phdr(is_clang, NULL));
}

static long
mapped_mebibytes(void)
{
   long pages;
   FILE *file = fopen("/proc/self/statm", "r");
   CHECK(file && fscanf(file, "%ld", &pages) == 1 && !fclose(file));
   return pages * getpagesize() >> 20;
}

CASE(a_build_fits_under_a_limit_on_the_address_space)
{
   const struct rlimit limit = {(mapped_mebibytes() + 400) << 20, RLIM_INFINITY};
   CHECK(!setrlimit(RLIMIT_AS, &limit));
   build("kernel void k(global int *o) { *o = 7; }", "");
   refused(CRASH, "crashed");
}

static void *
fill_with_no_room_for_a_stack(void *buffer)
{
   cl_command_queue fresh = CREATE(clCreateCommandQueue, context, devices[0], 0);
   struct rlimit limit = {(mapped_mebibytes() + 32) << 20, RLIM_INFINITY};
   CHECK(!setrlimit(RLIMIT_AS, &limit));
   OK(clEnqueueFillBuffer(fresh, buffer, "a", 1, 0, 4, NO_EVENTS));
   EQ(clFinish(fresh), CL_OUT_OF_HOST_MEMORY);

   limit.rlim_cur = RLIM_INFINITY;
   CHECK(!setrlimit(RLIMIT_AS, &limit));
   OK(clEnqueueFillBuffer(fresh, buffer, "b", 1, 0, 4, NO_EVENTS));
   OK(clFinish(fresh));
   return NULL;
}

CASE(a_driver_is_never_called_on_the_applications_stack)
{
   cl_mem buffer = zeroed(4);
   pthread_t thread;
   CHECK(!pthread_create(&thread, NULL, fill_with_no_room_for_a_stack, buffer));
   CHECK(!pthread_join(thread, NULL));
   EQ(read_int(buffer, 0), 0x62626262);
}
