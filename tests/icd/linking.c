/* Linking objects, and the variables and constructors of a whole program. */
#include "harness.h"

/* `*o` starts at 0, which the compiler cannot know. */
#define KERNEL(...) "\nkernel void k(global int *o) {" #__VA_ARGS__ "}"
#define SOURCES(...) ((const char *[]){__VA_ARGS__, NULL})

static char log_text[4096];

/* Returns the program even if linking fails. */
static cl_program
link_sources(const char **sources, const char *options, cl_int expected)
{
   cl_program objects[4];
   unsigned count = 0;
   for (; sources[count]; count++) {
      objects[count] = CREATE(clCreateProgramWithSource, context, 1, &sources[count], NULL);
      OK(clCompileProgram(objects[count], 0, NULL, options, 0, NULL, NULL, NULL, NULL));
   }
   cl_int code;
   cl_program program = clLinkProgram(context, 0, NULL, "", count, objects, NULL, NULL, &code);
   EQ(code, expected);
   return program;
}

static int
value(const char **sources)
{
   return result_of(kernel_of(link_sources(sources, "", CL_SUCCESS)));
}

static void
not_linked(const char **sources, const char *why)
{
   link_sources(sources, "", CL_LINK_PROGRAM_FAILURE);
   HAS(reason, why);
}

static void
not_built(cl_program program, const char *why)
{
   EQ(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
   OK(clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, sizeof(log_text), log_text,
                            NULL));
   HAS(log_text, why);
}

CASE(only_one_object_knows_what_is_in_a_struct)
{
   const char *library = "struct T { int a, b; }; constant struct T table = {3, 4};"
                         "constant struct T *get(void) { return &table; }"
                         "int second(constant struct T *t) { return t->b; }";
   const char *user = "struct T; constant struct T *get(void); int second(constant struct T *);"
                      KERNEL(*o = second(get()););
   EQ(value(SOURCES(user, library)), 4);
   EQ(value(SOURCES(library, user)), 4);
   EQ(value(SOURCES("struct T; extern constant struct T table; int second(constant struct T *);"
                    KERNEL(*o = second(&table);), library)), 4);

   /* In a struct that is passed by value, and by a pointer to a pointer. */
   EQ(value(SOURCES("struct T; typedef struct { global struct T *t; int n; } Handle;"
                    "Handle next(Handle, global struct T **);"
                    KERNEL(global struct T *t; *o = 5; Handle h = {(global struct T *)o, 1};
                           *o = next(h, &t).n + (t == h.t);),
                    "struct T { int a; }; typedef struct { global struct T *t; int n; } Handle;"
                    "Handle next(Handle h, global struct T **t)"
                    "{ *t = h.t; h.n += h.t->a; return h; }")), 7);
}

CASE(a_struct_that_points_to_itself_crosses_a_link)
{
#define LIST "typedef struct List { struct List *next; int v; } List; int sum(List *l)"
   EQ(value(SOURCES(LIST ";" KERNEL(List a = {0, 3}, b = {&a, 4}; *o = sum(&b);),
                    LIST "{ int s = 0; for (; l; l = l->next) s += l->v; return s; }")), 7);
}

CASE(only_what_a_kernel_reaches_has_to_be_defined)
{
#define MISSING "int f(int); extern constant int v; constant int *constant p = &v;"                \
                "int calls(int x) { return f(x); } int reads(void) { return *p; }"
   EQ(result_of(kernel(MISSING KERNEL(*o = 7;))), 7);
   EQ(value(SOURCES(MISSING "int g(void) { return 8; }", "int g(void);" KERNEL(*o = g();))), 8);
   EQ(value(SOURCES(MISSING, "int calls(int); int spare(void) { return calls(1); }"
                             KERNEL(*o = 9;))), 9);
   not_linked(SOURCES(MISSING, "int calls(int);" KERNEL(*o = calls(1);)),
              "Unresolved external reference to \"f\"");
   not_linked(SOURCES(MISSING, "int reads(void);" KERNEL(*o = reads();)),
              "Unresolved external reference to \"v\"");
}

CASE(definitions_that_do_not_fit_are_refused)
{
   not_linked(SOURCES("int f(int);" KERNEL(*o = f(1);), "int f(float x) { return x; }"),
              "f is declared and defined with different types");
   not_linked(SOURCES("int f(global int *);" KERNEL(*o = f(o);),
                      "int f(local int *x) { return 1; }"),
              "f is declared and defined with different types");
   not_linked(SOURCES("extern constant int v;" KERNEL(*o = v;), "constant float v = 1;"),
              "v is declared and defined with different types");
   not_linked(SOURCES("extern constant int v;" KERNEL(*o = v;), "constant int v = 1;",
                      "constant int v = 2;"), "variable v is defined twice");
   not_linked(SOURCES(KERNEL(), KERNEL()), "kernel k is defined twice");
}

#define NODE "typedef struct Node { constant struct Node *next; int v; } Node;"

CASE(constants_point_into_themselves_and_at_each_other)
{
   EQ(value(SOURCES(NODE "constant Node ring[] = {{ring + 2, 1}, {ring, 2}, {&ring[1], 3}};"
                    KERNEL(*o = ring[*o].next->v * 10 + ring[*o].next->next->v;))), 32);
   EQ(value(SOURCES(NODE "extern constant Node b; constant Node a = {&b, 1}, b = {&a, 2};"
                    KERNEL(*o = (*o ? &b : &a)->next->next->next->v;))), 2);
   EQ(value(SOURCES("constant struct { int v[2]; constant int *p; } s = {{5, 6}, &s.v[1]};"
                    KERNEL(*o = s.p[*o];))), 6);
   EQ(value(SOURCES(NODE "extern constant Node b; constant Node a = {&b, 1};"
                    KERNEL(*o = a.next[*o].v * 10 + a.next->next->v;),
                    NODE "extern constant Node a; constant Node b = {&a, 2};")), 21);

   /* Each object has its own of the same name. */
   EQ(value(SOURCES(NODE "static constant Node n[] = {{n + 1, 1}, {n, 2}}; int f(int);"
                    KERNEL(*o = n[*o].next->v * 10 + f(*o);),
                    NODE "static constant Node n[] = {{n + 1, 3}, {n, 4}};"
                    "int f(int i) { return n[i].next->v; }")), 24);
}

CASE(a_global_list_starts_as_its_own_neighbour)
{
   EQ(result_of(kernel_3_0("struct List { global struct List *next; int v; };"
                           "global struct List head = {&head, 1};"
                           KERNEL(static global void *self = &self; head.next->next->v += 4;
                                  *o = head.v + (self == &self);))), 6);
}

static cl_program
from_source(const char *source)
{
   return CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
}

/* A module with an empty kernel that has an execution mode. */
static cl_program
with_execution_mode(cl_uint mode)
{
   /* clang-format off */
   const cl_uint words[] = {
      0x07230203, 0x00010100, 0, 5, 0,
      0x20011, 4, 0x20011, 6,          /* OpCapability Addresses, Kernel */
      0x3000e, sizeof(void *) / 4, 2,  /* OpMemoryModel */
      0x4000f, 6, 3, 'k',              /* OpEntryPoint */
      0x30010, 3, mode,                /* OpExecutionMode */
      0x20013, 1, 0x30021, 2, 1,       /* OpTypeVoid, OpTypeFunction */
      0x50036, 1, 3, 0, 2, 0x200f8, 4, 0x100fd, 0x10038,
   };
   /* clang-format on */
   return CREATE(clCreateProgramWithIL, context, words, sizeof(words));
}

CASE(constructors_and_destructors_are_refused)
{
   not_built(from_source("__attribute__((constructor)) void first(void) {}" KERNEL()),
             "first is a constructor");
   not_built(from_source("__attribute__((destructor)) static void last(void) {}" KERNEL()),
             "last is a destructor");
   not_built(with_execution_mode(33), "k is a constructor");
   not_built(with_execution_mode(34), "k is a destructor");
}
