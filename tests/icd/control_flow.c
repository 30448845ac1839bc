/* Gotos, irreducible loops and long switches, against models on the host. */
#define _GNU_SOURCE
#include <stdbool.h>

#include "harness.h"

#define LANES 20

static char *source;
static size_t source_size;
static FILE *stream;
#define ADD(...) fprintf(stream ?: (stream = open_memstream(&source, &source_size)), __VA_ARGS__)

static cl_program
build_source(void)
{
   fclose(stream);
   stream = NULL;
   return build(source, "-w");
}

/* Runs one work-group of `kernel void name(global uint *o, uint u)`. */
static void
run(cl_program program, const char *name, cl_uint values[LANES], cl_uint u)
{
   cl_kernel k = CREATE(clCreateKernel, program, name);
   const size_t size = LANES * sizeof(*values);
   cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, values);
   ARG(k, 0, buffer);
   ARG(k, 1, u);
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(LANES), SIZES(LANES), NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values, NO_EVENTS));
   OK(clReleaseMemObject(buffer));
   OK(clReleaseKernel(k));
}

#define MAX_NODES   24
#define MAX_TARGETS 12
/* How many backward jumps a work-item takes at most. */
#define FUEL 30

/* Each node hashes the divergent `h` and the uniform `u`, and then jumps by one of them. */
struct node {
   cl_uint salt;
   enum { PLAIN, STORE, INNER_LOOP, EXCHANGE } work;
   bool is_uniform;
   unsigned num_targets;
   /* The graph's `num_nodes` stands for a return. */
   unsigned targets[MAX_TARGETS];
};

struct graph {
   unsigned num_nodes;
   struct node nodes[MAX_NODES];
};

static struct graph
random_graph(void)
{
   struct graph graph = {.num_nodes = 2 + pick(1 + pick(MAX_NODES - 1))};
   /* Of three branches. Only a graph in which all are uniform can have barriers. */
   const unsigned uniform_share = pick(4);
   for (unsigned i = 0; i < graph.num_nodes; i++) {
      struct node *node = &graph.nodes[i];
      node->salt = pick(1000);
      node->work = pick(2) ? PLAIN : pick(uniform_share == 3 ? EXCHANGE + 1 : EXCHANGE);
      node->is_uniform = pick(3) < uniform_share;
      node->num_targets = pick(12) ? 1 + pick(3) : 1 + pick(MAX_TARGETS);
      for (unsigned t = 0; t < node->num_targets; t++)
         node->targets[t] = pick(3) ? pick(graph.num_nodes + 1) : i + 1;
   }
   return graph;
}

static void
add_kernel(const struct graph *graph, unsigned number)
{
   static const char *const work[] = {
      [PLAIN] = "",
      [STORE] = "o[id] += h;",
      [INNER_LOOP] = "while (h & 3) h += (h >> 8 & 0xff0) + 1;",
      [EXCHANGE] = "tile[id] = h; barrier(CLK_LOCAL_MEM_FENCE);"
                   " h += tile[LANES - 1 - id]; barrier(CLK_LOCAL_MEM_FENCE);",
   };
   ADD("#define LANES %d\nkernel void k%u(global uint *o, uint u) {\n"
       "local uint tile[LANES]; uint id = get_local_id(0), h = o[id]; int fuel = %d;\n",
       LANES, number, FUEL);
   for (unsigned i = 0; i < graph->num_nodes; i++) {
      const struct node *node = &graph->nodes[i];
      ADD("n%u: h = h * 69069 + %u; u = u * 69069 + %u; %s\n", i, node->salt, node->salt,
          work[node->work]);
      ADD("   switch ((%c >> 16) %% %u) {", node->is_uniform ? 'u' : 'h', node->num_targets);
      for (unsigned t = 0; t < node->num_targets; t++) {
         ADD(t ? " case %u:" : " default:", t);
         ADD(node->targets[t] <= i ? " if (fuel-- > 0) goto n%u; break;" : " goto n%u;",
             node->targets[t]);
      }
      ADD(" }\n");
   }
   ADD("n%u: o[id] += h ^ u; }\n", graph->num_nodes);
}

/* Every work-item takes one step in each round, so those of a uniform graph stay together. */
static void
model(const struct graph *graph, cl_uint o[LANES], cl_uint first_u)
{
   struct {
      unsigned at;
      cl_uint h, u;
      int fuel;
   } lanes[LANES];
   for (unsigned id = 0; id < LANES; id++)
      lanes[id] = (typeof(*lanes)){0, o[id], first_u, FUEL};

   for (unsigned round = 0; round < (FUEL + 1) * graph->num_nodes; round++) {
      cl_uint tile[LANES];
      for (unsigned id = 0; id < LANES; id++) {
         if (lanes[id].at < graph->num_nodes)
            tile[id] = lanes[id].h * 69069 + graph->nodes[lanes[id].at].salt;
      }
      for (unsigned id = 0; id < LANES; id++) {
         const unsigned at = lanes[id].at;
         if (at == graph->num_nodes)
            continue;
         const struct node *node = &graph->nodes[at];
         cl_uint h = tile[id];
         if (node->work == STORE)
            o[id] += h;
         while (node->work == INNER_LOOP && h & 3)
            h += (h >> 8 & 0xff0) + 1;
         if (node->work == EXCHANGE)
            h += tile[LANES - 1 - id];
         lanes[id].h = h;
         lanes[id].u = lanes[id].u * 69069 + node->salt;

         const cl_uint selector = node->is_uniform ? lanes[id].u : h;
         const unsigned target = node->targets[(selector >> 16) % node->num_targets];
         lanes[id].at = target > at || lanes[id].fuel-- > 0 ? target : at + 1;
      }
   }
   for (unsigned id = 0; id < LANES; id++)
      o[id] += lanes[id].h ^ lanes[id].u;
}

#define GRAPHS_PER_PROGRAM 10

static void
check_random_program(unsigned number)
{
   struct graph graphs[GRAPHS_PER_PROGRAM];
   for (unsigned i = 0; i < GRAPHS_PER_PROGRAM; i++) {
      graphs[i] = random_graph();
      add_kernel(&graphs[i], i);
   }
   cl_program program = build_source();

   for (unsigned i = 0; i < GRAPHS_PER_PROGRAM; i++) {
      char name[8];
      sprintf(name, "k%u", i);
      for (unsigned launch = 0; launch < 4; launch++) {
         cl_uint actual[LANES], expected[LANES];
         for (unsigned id = 0; id < LANES; id++)
            actual[id] = expected[id] = pick(1u << 31);
         const cl_uint u = pick(1u << 31);
         model(&graphs[i], expected, u);
         run(program, name, actual, u);
         if (memcmp(actual, expected, sizeof(actual)))
            WRONG_VALUE("%s of program %u is wrong:\n%s", name, number, source);
      }
   }
   OK(clReleaseProgram(program));
   free(source);
}

CASE(random_goto_graphs_agree_with_the_host)
{
   const unsigned num_graphs = getenv("TREFOIL_TEST_FULL") ? 1000 : 30;
   for (unsigned i = 0; i < num_graphs / GRAPHS_PER_PROGRAM; i++)
      check_random_program(i);
}

#define HEAD "kernel void k(global uint *o, uint u) { uint id = get_local_id(0), h = o[id];\n"

CASE(a_switch_enters_a_loop)
{
   ADD(HEAD "int left = h / 3 + 1, s = 0; switch ((h + 1) %% 3) {"
            " case 0: do { s += 1; case 2: s += 10; case 1: s += 100; } while (--left); }"
            " o[id] = s; }");
   cl_uint values[LANES];
   for (unsigned id = 0; id < LANES; id++)
      values[id] = id;
   run(build_source(), "k", values, 0);
   for (unsigned id = 0; id < LANES; id++)
      EQ(values[id], id / 3 * 111 + ((int[]){100, 110, 111})[id % 3]);
}

#define ARMS 100

/* `arm` is written for each `%1$d`, and is to add that to `s` if `x` is `7 * %1$d - 350`. */
static void
check_arms(const char *type, const char *start, const char *arm, const char *end,
           bool falls_through)
{
   ADD("int f(%s x) { int s = 0; %s\n", type, start);
   for (int i = 0; i < ARMS; i++)
      ADD(arm, i);
   ADD("%s return s; }\n" HEAD "o[id] = f((int)h); }", end);
   cl_program program = build_source();

   for (int first = -360; first < 360; first += LANES) {
      cl_uint values[LANES];
      for (int id = 0; id < LANES; id++)
         values[id] = first + id;
      run(program, "k", values, 0);
      for (int id = 0; id < LANES; id++) {
         const int offset = first + id + 350, i = offset / 7;
         const int sum = falls_through ? (ARMS - i) * (ARMS - 1 + i) / 2 : i;
         EQ(values[id], offset >= 0 && offset % 7 == 0 && i < ARMS ? sum : 0);
      }
   }
}

CASE(long_switches)
{
   check_arms("int", "switch (x) {", "case 7 * %1$d - 350: s += %1$d; break;\n", "}", false);
   check_arms("long", "switch (x) {", "case 7 * %1$d - 350: return %1$d;\n", "}", false);
   check_arms("int", "switch (x) {", "case 7 * %1$d - 350: s += %1$d;\n", "}", true);
}

/* It has enough constants of each width for them to be kept from being hoisted. */
CASE(an_interpreter_loops_over_a_long_switch)
{
   enum { CASES = 120, STEPS = 9, ITEMS = 64 };
   char *source;
   size_t size;
   FILE *text = open_memstream(&source, &size);
   fprintf(text, "kernel void k(global ulong *o) { uint g = get_global_id(0); ulong v = o[g] + g;"
                 " for (uint i = 0; i < %d + g %% 3; i++) switch (v %% %d) {", STEPS, CASES);
   for (int i = 0; i < CASES; i++) {
      fprintf(text, " case %d: v = v * %dul + (uchar)((uchar)v ^ %d) + (uint)((g + %d.5f) * 2);"
                    " o[g] = v; break;", i, 1001 + 2 * i, i + 130, i + 5000);
   }
   CHECK(fputs("} }", text) >= 0 && !fclose(text));

   cl_ulong results[ITEMS];
   cl_mem out = zeroed(sizeof(results));
   cl_kernel k = kernel(source);
   ARG(k, 0, out);
   launch(k, ITEMS);
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(results), results, NO_EVENTS));
   for (unsigned g = 0; g < ITEMS; g++) {
      cl_ulong v = g;
      for (unsigned step = 0; step < STEPS + g % 3; step++) {
         const unsigned i = v % CASES;
         v = v * (1001 + 2 * i) + ((v & 255) ^ (i + 130)) + 2 * (g + i + 5000) + 1;
      }
      EQ(results[g], v);
   }
}

CASE(long_chains_of_branches)
{
   check_arms("int", "", "if (x == 7 * %1$d - 350) s += %1$d; else\n", ";", false);
   check_arms("int", "", "if (x == 7 * %1$d - 350) return %1$d;\n", "", false);
   check_arms("int", "for (int i = 0; i <= (x & 1); i++) {",
              "if (x + i == 7 * %1$d - 350 + (x & 1) && i == (x & 1)) { s += %1$d; break; }\n", "}",
              false);
}

/* What the next case runs in other processes. */
CASE(gotos_and_linked_math)
{
   check_random_program(0);
   EQ(result_of(kernel("constant int t[] = {3, 4}; constant int *constant p[] = {t, t + 1};"
                       "kernel void k(global int *o) { float x = *o;"
                       " for (int i = 0; i < 3 + *o; i++) x += i ? fmod(x + 5, 3) : cos(x);"
                       " *o = x + *p[*o] + 0.5f; }")), 4);
}

/* The disk cache has the results of each stage, and so the bytes of the final NIR. llvmpipe's own
 * entries are named after a hash of that NIR.
 */
BARE_CASE(every_process_compiles_to_the_same_bytes)
{
   char self[4096] = "", command[4400];
   CHECK(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
   /* Each entry names its cache, and those of the drivers are left out. */
   for (int i = 0; i < 3; i++) {
      sprintf(command,
              "MESA_SHADER_CACHE_DISABLE=false MESA_SHADER_CACHE_DIR=$PWD/cache%d"
              " '%s' gotos_and_linked_math && cd cache%d"
              " && grep -rlF trefoil . | sort | xargs cksum > ../sums%d",
              i, self, i, i);
      EQ(system(command), 0);
   }
   EQ(system("test $(wc -l < sums0) -gt 10 && diff sums0 sums1 && diff sums0 sums2"), 0);
}
