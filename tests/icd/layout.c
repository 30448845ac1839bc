/* Trefoil lays out the initialisers of global variables itself, and kernels read them through
 * Mesa's layout. clang has a third, behind sizeof. All have to agree.
 */
#include "harness.h"

RUN_ON("llvmpipe")

#define NUM_STRUCTS 24
#define NUM_MEMBERS 3

static const char *const scalars[] = {"char", "short", "int", "long", "float", "double"};
static const char *const widths[] = {"", "", "2", "3", "4", "16"};

/* A member is an earlier struct, or else numbers. Either may be an array. */
static struct member {
   int inner;
   const char *scalar;
   const char *width;
   int length;
} structs[NUM_STRUCTS][NUM_MEMBERS];

static void
declare_struct(FILE *source, int index)
{
   fprintf(source, "typedef struct %s {", pick(4) ? "" : "__attribute__((packed))");
   for (int i = 0; i < NUM_MEMBERS; i++) {
      struct member *member = &structs[index][i];
      member->inner = index > 0 && !pick(4) ? (int)pick(index) : -1;
      member->scalar = scalars[pick(6)];
      member->width = widths[pick(6)];
      member->length = 1 + pick(2);
      if (member->inner >= 0)
         fprintf(source, " s%d", member->inner);
      else
         fprintf(source, " %s%s", member->scalar, member->width);
      fprintf(source, " m%d[%d];", i, member->length);
   }
   fprintf(source, " } s%d;\n", index);
}

/* Writes an initialiser, and for each number in it a test of the variable that `path` names. */
static void
initialize_struct(FILE *source, FILE *tests, int index, const char *path)
{
   fputc('{', source);
   for (int i = 0; i < NUM_MEMBERS; i++) {
      const struct member *member = &structs[index][i];
      fputc('{', source);
      for (int element = 0; element < member->length; element++) {
         char inner_path[256];
         snprintf(inner_path, sizeof(inner_path), "%s.m%d[%d]", path, i, element);
         if (member->inner >= 0) {
            initialize_struct(source, tests, member->inner, inner_path);
         } else {
            const int value = 1 + pick(127);
            fprintf(source, "(%s%s)%d", member->scalar, member->width, value);
            fprintf(tests, "wrong += %s%s != %d;\n", inner_path, *member->width ? ".y" : "", value);
         }
         fputc(',', source);
      }
      fputs("},", source);
   }
   fputc('}', source);
}

CASE(kernels_find_each_member_of_an_initialiser)
{
   char *source_text, *tests_text;
   size_t source_size, tests_size;
   FILE *source = open_memstream(&source_text, &source_size);
   FILE *tests = open_memstream(&tests_text, &tests_size);
   for (int i = 0; i < NUM_STRUCTS; i++) {
      char path[16];
      snprintf(path, sizeof(path), "v%d[1]", i);
      declare_struct(source, i);
      fprintf(source, "global s%d v%d[2] = {[1] = ", i, i);
      initialize_struct(source, tests, i, path);
      fputs("};\n", source);
      fprintf(tests, "wrong += (size_t)&v%1$d[1] - (size_t)v%1$d != sizeof(s%1$d);\n", i);
   }
   CHECK(!fclose(tests));
   fprintf(source, "kernel void k(global int *o) { int wrong = 0; %s *o = ~wrong; }", tests_text);
   CHECK(!fclose(source));
   EQ(~result_of(kernel_3_0(source_text)), 0);
}
