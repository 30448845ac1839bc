/* Keeping a compiler's library from ending the process.
 *
 * The SPIR-V translator (15 to 19) calls exit() on any error, and LLVM on some. The translator has
 * a switch for that, but distributions hide its symbol, and once exit() has been entered it cannot
 * be left. So their imports of exit are bound to a function here, as an interposer's would be.
 */

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trefoil/compiler.h"

#if __ELF_NATIVE_CLASS == 64
#define SYMBOL_OF ELF64_R_SYM
#else
#define SYMBOL_OF ELF32_R_SYM
#endif

static void (*real_exit)(int);
static _Thread_local bool is_catching;

static void
exit_or_abandon(int status)
{
   if (is_catching)
      trefoil_guard_abandon(
         "the compiler gave up on this program, and wrote why to standard error");
   real_exit(status);
}

static const ElfW(Phdr) * find_segment(const struct dl_phdr_info *object, uint32_t type)
{
   for (unsigned i = 0; i < object->dlpi_phnum; i++) {
      if (object->dlpi_phdr[i].p_type == type)
         return &object->dlpi_phdr[i];
   }
   return NULL;
}

/* An entry of the dynamic section, or 0. */
static uintptr_t
dynamic_value(const struct dl_phdr_info *object, long tag)
{
   const ElfW(Phdr) *segment = find_segment(object, PT_DYNAMIC);
   if (!segment)
      return 0;
   const ElfW(Dyn) *entry = (void *)(object->dlpi_addr + segment->p_vaddr);
   while (entry->d_tag != tag && entry->d_tag != DT_NULL)
      entry++;
   return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* Some loaders add the object's base to these entries, and some do not. */
static const void *
dynamic_address(const struct dl_phdr_info *object, long tag)
{
   const uintptr_t value = dynamic_value(object, tag);
   return (void *)(value < object->dlpi_addr ? object->dlpi_addr + value : value);
}

static void
rebind_slot(const struct dl_phdr_info *object, uintptr_t offset)
{
   const uintptr_t page_size = getpagesize();
   const uintptr_t page = offset & -page_size;
   void *address = (void *)(object->dlpi_addr + page);

   /* The loader has made the whole pages of this segment read-only. */
   const ElfW(Phdr) *relro = find_segment(object, PT_GNU_RELRO);
   const bool is_read_only = relro && page >= (relro->p_vaddr & -page_size) &&
                             page + page_size <= relro->p_vaddr + relro->p_memsz;
   if (is_read_only && mprotect(address, page_size, PROT_READ | PROT_WRITE) != 0)
      return;
   void (**slot)(int) = (void *)(object->dlpi_addr + offset);
   __atomic_store_n(slot, exit_or_abandon, __ATOMIC_RELEASE);
   if (is_read_only)
      mprotect(address, page_size, PROT_READ);
}

/* Searches one table of relocations, whose entries all start as an ElfW(Rel) does. */
static void
rebind_in_table(const struct dl_phdr_info *object, long table_tag, long size_tag, size_t entry_size,
                size_t first)
{
   const ElfW(Sym) *symbols = dynamic_address(object, DT_SYMTAB);
   const char *names = dynamic_address(object, DT_STRTAB);
   const char *table = dynamic_address(object, table_tag);
   const size_t count = dynamic_value(object, size_tag) / entry_size;
   for (size_t i = first; i < count; i++) {
      const ElfW(Rel) *relocation = (const void *)(table + i * entry_size);
      const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(relocation->r_info)];
      if (symbol->st_shndx == SHN_UNDEF && !strcmp(names + symbol->st_name, "exit"))
         rebind_slot(object, relocation->r_offset);
   }
}

/* The libraries may also have been linked into Trefoil's own, which starts at `own_base`. */
static int
rebind_in_object(struct dl_phdr_info *object, size_t info_size, void *own_base)
{
   if (!strstr(object->dlpi_name, "/libLLVM") && !strstr(object->dlpi_name, "/libclang") &&
       object->dlpi_addr != (uintptr_t)own_base)
      return 0;

   const size_t rel = sizeof(ElfW(Rel));
   const size_t rela = sizeof(ElfW(Rela));
   const bool calls_have_addends = dynamic_value(object, DT_PLTREL) == DT_RELA;
   rebind_in_table(object, DT_JMPREL, DT_PLTRELSZ, calls_have_addends ? rela : rel, 0);
   /* For -fno-plt. The relative relocations come first, and have no symbol. */
   rebind_in_table(object, DT_RELA, DT_RELASZ, rela, dynamic_value(object, DT_RELACOUNT));
   rebind_in_table(object, DT_REL, DT_RELSZ, rel, dynamic_value(object, DT_RELCOUNT));
   return 0;
}

static void
rebind_exit(void)
{
   Dl_info own;
   real_exit = dlsym(RTLD_DEFAULT, "exit");
   if (real_exit && dladdr(rebind_exit, &own))
      dl_iterate_phdr(rebind_in_object, own.dli_fbase);
}

void
trefoil_catch_exit(bool catching)
{
   static pthread_once_t once = PTHREAD_ONCE_INIT;
   pthread_once(&once, rebind_exit);
   is_catching = catching;
}
