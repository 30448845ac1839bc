/* The disk cache: what its key covers, and what happens to damaged entries. */
#define _GNU_SOURCE
#include <ftw.h>
#include <link.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"

RUN_ON("llvmpipe")

/* Runs another of these cases in a new process, with the cache in `folder`. */
static void
run(const char *folder, const char *name, const char *variable)
{
   if (fork() == 0) {
      CHECK(!setenv("MESA_SHADER_CACHE_DIR", folder, 1) && !unsetenv("MESA_SHADER_CACHE_DISABLE"));
      CHECK(!variable || !putenv(strdup(variable)));
      execl("/proc/self/exe", "cache", name, NULL);
   }
   int status;
   CHECK(wait(&status) > 0);
   EQ(status, 0);
}

CASE(a_build)
{
   build("kernel void k(global float *o) { *o = 1; }", "");
}

CASE(two_builds_that_need_libclc)
{
   const char *source = "kernel void k(global int *o) { *o = 3 * cosh(*o * 1.0f * SALT); }";
   char options[32];
   for (int i = 0; i < 2; i++) {
      sprintf(options, "-DSALT=%d", 2 * getpid() + i);
      EQ(result_of(kernel_of(build(source, options))), 3);
   }
}

static int num_files;

/* An entry's header names its cache. The driver's do not count, since exit can cut them short. */
static int
count_file(const char *path, const struct stat *, int type, struct FTW *)
{
   if (type != FTW_F)
      return 0;
   char header[128];
   FILE *file = fopen(path, "r");
   CHECK(file);
   num_files += memmem(header, fread(header, 1, sizeof(header), file), "trefoil", 7) != NULL;
   return fclose(file);
}

static int
new_entries_with(const char *variable)
{
   const int before = num_files;
   run("cache", "a_build", variable);
   num_files = 0;
   CHECK(!nftw("cache", count_file, 8, 0));
   return num_files - before;
}

BARE_CASE(the_key_covers_quirks_and_the_driver_s_flags)
{
   CHECK(new_entries_with(NULL) > 0);
   EQ(new_entries_with(NULL), 0);
   CHECK(new_entries_with("TREFOIL_DEBUG=no_quirks") > 0);

   CHECK(!setenv("RUSTICL_ENABLE", "zink", 1));
   CHECK(new_entries_with(NULL) > 0);
   EQ(new_entries_with(NULL), 0);
   CHECK(new_entries_with("ZINK_DEBUG=compact") > 0);
}

/* Copies the SPIR-V translator's library to the working directory. */
static int
copy_translator(struct dl_phdr_info *library, size_t, void *)
{
   if (!strstr(library->dlpi_name, "libLLVMSPIRVLib"))
      return 0;
   CHECK(!setenv("ORIGINAL", library->dlpi_name, 1));
   EQ(system("cp \"$ORIGINAL\" ."), 0);
   return 1;
}

/* An LLVM other than the system's is found through the same variable. */
static const char *
searching_first(const char *directory)
{
   static char variable[4096];
   snprintf(variable, sizeof(variable), "LD_LIBRARY_PATH=%s:%s", directory,
            getenv("LD_LIBRARY_PATH") ?: "/nowhere");
   return variable;
}

BARE_CASE(the_key_covers_the_toolchain)
{
   /* This loads the translator into this process. The comment keeps the build out of the cache. */
   CHECK(!setenv("TREFOIL_DEBUG", "no_guard", 1));
   set_up();
   build("kernel void k() {} // __DATE__", "");
   SKIP_UNLESS(dl_iterate_phdr(copy_translator, NULL), "");

   CHECK(new_entries_with(NULL) > 0);
   EQ(new_entries_with(searching_first("/nowhere")), 0);
   CHECK(new_entries_with(searching_first(".")) > 0);
}

/* Returns whether a new process needed a compile process to get that value. */
static bool
compiles_to_get(int value)
{
   const char *source = "#include \"v.h\"\nkernel void k(global int *o) { *o = V; }";
   if (fork() == 0) {
      CHECK(!setenv("MESA_SHADER_CACHE_DIR", "cache", 1) && !unsetenv("MESA_SHADER_CACHE_DISABLE"));
      CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
      set_up();
      EQ(result_of(kernel_of(build(source, "-Ifirst -I second"))), value);
      exit(waitpid(-1, NULL, WNOHANG) == -1 ? 0 : 2);
   }
   int status;
   CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) != 1);
   return WEXITSTATUS(status) == 2;
}

BARE_CASE(a_source_is_cached_until_its_header_changes_or_is_hidden)
{
   /* A file that has only just been written is not trusted to show its next change. */
   EQ(system("mkdir first second && echo '#define V 1' >second/v.h && sleep 3"), 0);
   CHECK(compiles_to_get(1));
   CHECK(!compiles_to_get(1));

   EQ(system("echo '#define V 2' >first/v.h"), 0);
   CHECK(compiles_to_get(2));
   EQ(system("rm first/v.h && echo '#define V 3' >second/v.h"), 0);
   CHECK(compiles_to_get(3));
}

static enum { FLIP, CUT, EMPTY, OVERWRITE } damage;
static bool only_libclc;
static int num_damaged;

static int
spoil(const char *path, const struct stat *info, int type, struct FTW *)
{
   const bool is_libclc = info->st_size > 100000 && !strstr(path, "index");
   if (type != FTW_F || info->st_size == 0 || (only_libclc && !is_libclc))
      return 0;
   num_damaged++;
   if (damage == CUT || damage == EMPTY)
      return truncate(path, damage == CUT ? info->st_size / 2 : 0);

   FILE *file = fopen(path, "r+");
   fseek(file, damage == FLIP ? info->st_size - 8 : 0, SEEK_SET);
   while (ftell(file) < info->st_size)
      fputc(pick(256), file);
   return fclose(file);
}

/* With assertions on, Mesa aborts on the entry, and does so while libclc is being loaded. */
BARE_CASE(a_damaged_libclc_is_translated_again)
{
   run("cache", "two_builds_that_need_libclc", NULL);
   damage = OVERWRITE;
   only_libclc = true;
   CHECK(!nftw("cache", spoil, 8, 0) && num_damaged > 0);
   run("cache", "two_builds_that_need_libclc", NULL);
}

CASE(a_launch)
{
   check_usable();
}

/* The variable WHOLE makes it overwrite whole files too. With assertions on, Mesa aborts on those.
 */
BARE_CASE(a_cache_that_is_full_of_garbage_or_cannot_be_written)
{
   for (damage = FLIP; damage <= (getenv("WHOLE") ? OVERWRITE : EMPTY); damage++) {
      char folder[] = "cacheXXXXXX";
      CHECK(mkdtemp(folder));
      run(folder, "a_launch", NULL);
      num_damaged = 0;
      CHECK(!nftw(folder, spoil, 8, 0) && num_damaged > 3);
      run(folder, "a_launch", NULL);
   }

   /* Not even root can write to these. */
   run("/dev/null", "a_launch", NULL);
   run("/proc/self/cache", "a_launch", NULL);
}
