/* Switches on the mutant that MUTANT numbers, and marks each site that is reached in REACHED, a
 * file of one byte for each site. Workers and compile processes inherit both.
 */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "switch.h"

static long mutant = -1;
static volatile char *reached;

__attribute__((constructor)) static void
read_environment(void)
{
   if (getenv("MUTANT"))
      mutant = atol(getenv("MUTANT"));
   if (!getenv("REACHED"))
      return;

   const int file = open(getenv("REACHED"), O_RDWR);
   reached = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
   if (reached == MAP_FAILED)
      abort();
   close(file);
}

bool
mutated(unsigned site)
{
   if (reached && !reached[site])
      reached[site] = 1;
   return site == mutant;
}
