/* For gallivm (llvmpipe and lavapipe), up to Mesa 26.2 at least.
 *
 * gallivm writes out an atomic on shared memory for each lane, with branches around it, and LLVM
 * takes time in the square of a coroutine's blocks. So in a kernel that has many such atomics,
 * those of one kind share a function. For a driver that has no functions, runs of them share a
 * loop.
 */

#include "passes.h"

/* LLVM takes about half a second over this many. */
#define MAX_INLINE_ATOMICS 64

/* Each function is for one operation and size. */
struct helpers {
   nir_function *functions[2][32];
   /* Where in scratch they leave the old value, since NIR's functions return nothing. */
   unsigned result;
};

static bool
is_shared_atomic(const nir_intrinsic_instr *intr)
{
   return intr->intrinsic == nir_intrinsic_shared_atomic ||
          intr->intrinsic == nir_intrinsic_shared_atomic_swap;
}

static bool
count_atomic(nir_builder *b, nir_intrinsic_instr *intr, void *count)
{
   *(unsigned *)count += is_shared_atomic(intr);
   return false;
}

/* Its parameters are the atomic's sources. */
static nir_function *
build_helper(nir_shader *nir, const nir_intrinsic_instr *like, unsigned result)
{
   nir_function *function = nir_function_create(nir, "cl.shared_atomic");
   function->num_params = nir_intrinsic_infos[like->intrinsic].num_srcs;
   function->params = rzalloc_array(nir, nir_parameter, function->num_params);

   nir_builder b = nir_builder_at(nir_before_impl(nir_function_impl_create(function)));
   nir_intrinsic_instr *atomic = nir_instr_as_intrinsic(nir_instr_clone(nir, &like->instr));
   for (unsigned i = 0; i < function->num_params; i++) {
      function->params[i].num_components = 1;
      function->params[i].bit_size = nir_src_bit_size(like->src[i]);
      atomic->src[i] = nir_src_for_ssa(nir_load_param(&b, i));
   }
   nir_intrinsic_set_base(atomic, 0);
   nir_builder_instr_insert(&b, &atomic->instr);
   nir_store_scratch(&b, &atomic->def, nir_imm_int(&b, result));
   return function;
}

static bool
call_helper(nir_builder *b, nir_intrinsic_instr *atomic, void *data)
{
   if (!is_shared_atomic(atomic))
      return false;

   struct helpers *helpers = data;
   const nir_atomic_op op = nir_intrinsic_atomic_op(atomic);
   assert(op < ARRAY_SIZE(helpers->functions[0]));
   nir_function **helper = &helpers->functions[atomic->def.bit_size == 64][op];
   if (*helper == b->impl->function)
      return false;
   if (!*helper)
      *helper = build_helper(b->shader, atomic, helpers->result);

   b->cursor = nir_before_instr(&atomic->instr);
   nir_def *args[3] = {nir_iadd_imm(b, atomic->src[0].ssa, nir_intrinsic_base(atomic))};
   for (unsigned i = 1; i < (*helper)->num_params; i++)
      args[i] = atomic->src[i].ssa;
   nir_build_call(b, *helper, (*helper)->num_params, args);

   nir_def *result = nir_imm_int(b, helpers->result);
   nir_def_replace(&atomic->def, nir_load_scratch(b, 1, atomic->def.bit_size, result));
   return true;
}

static void
replace_calls_with_loops(nir_shader *nir)
{
   nir_function_impl *entry_point = nir_shader_get_entrypoint(nir);
   nir_opt_dce(nir);
   nir_foreach_function(function, nir) {
      if (!function->is_entrypoint)
         trefoil_loop_calls(entry_point, function);
   }
   nir_inline_functions(nir);
   nir_remove_non_entrypoints(nir);
}

bool
trefoil_share_atomics(nir_shader *nir)
{
   unsigned count = 0;
   nir_shader_intrinsics_pass(nir, count_atomic, nir_metadata_all, &count);
   if (count <= MAX_INLINE_ATOMICS)
      return false;

   struct helpers helpers = {.result = align(nir->scratch_size, sizeof(uint64_t))};
   nir->scratch_size = helpers.result + sizeof(uint64_t);
   nir_shader_intrinsics_pass(nir, call_helper, nir_metadata_control_flow, &helpers);
   if (!nir->options->driver_functions)
      replace_calls_with_loops(nir);
   return true;
}
