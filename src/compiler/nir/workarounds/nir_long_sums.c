/* For NIR, up to Mesa 26.2 at least.
 *
 * nir_opt_algebraic moves a constant term outwards, as in (x + 1) * 9 -> x * 9 + 9. It starts at
 * the end of a chain of such steps and carries each term through all the later ones, which takes
 * time and memory in the cube of the chain's length. From the start, one term gathers them all.
 */

#include "passes.h"

/* Chains with fewer products, such as any address has, are left to NIR. */
#define MIN_PRODUCTS 8

/* A value as `rest + constant`. */
struct terms {
   nir_def *rest;
   nir_def *constant;
};

static bool
is_sum(const nir_alu_instr *alu)
{
   return alu->op == nir_op_iadd || alu->op == nir_op_isub;
}

/* Which source is scaled by a constant, or -1. */
static int
scaled_source(const nir_alu_instr *alu)
{
   if ((alu->op == nir_op_imul || alu->op == nir_op_ishl) && nir_src_is_const(alu->src[1].src))
      return 0;
   return alu->op == nir_op_imul && nir_src_is_const(alu->src[0].src) ? 1 : -1;
}

/* The instruction of a source, if the chain goes on through it. */
static nir_alu_instr *
previous_link(nir_alu_instr *alu, unsigned source)
{
   nir_alu_instr *link = nir_src_as_alu(alu->src[source].src);
   if (!link || !list_is_singular(&link->def.uses) ||
       link->def.num_components != alu->def.num_components ||
       !nir_is_sequential_comp_swizzle(alu->src[source].swizzle, alu->def.num_components))
      return NULL;
   return link;
}

static bool
has_constant_term(const nir_alu_instr *link)
{
   return link && link->op == nir_op_iadd &&
          (nir_src_is_const(link->src[0].src) || nir_src_is_const(link->src[1].src));
}

static struct terms
split(nir_builder *b, nir_alu_instr *alu, unsigned source)
{
   nir_alu_instr *link = previous_link(alu, source);
   if (has_constant_term(link)) {
      const unsigned constant = nir_src_is_const(link->src[1].src);
      return (struct terms){nir_ssa_for_alu_src(b, link, !constant),
                            nir_ssa_for_alu_src(b, link, constant)};
   }

   nir_def *value = nir_ssa_for_alu_src(b, alu, source);
   nir_def *zero = nir_imm_zero(b, value->num_components, value->bit_size);
   return nir_def_is_const(value) ? (struct terms){zero, value} : (struct terms){value, zero};
}

static struct terms
add_terms(nir_builder *b, nir_alu_instr *alu)
{
   const struct terms x = split(b, alu, 0);
   const struct terms y = split(b, alu, 1);
   nir_def *rest;
   if (nir_src_is_const(alu->src[1].src))
      rest = x.rest;
   else if (nir_src_is_const(alu->src[0].src) && alu->op == nir_op_iadd)
      rest = y.rest;
   else
      rest = nir_build_alu2(b, alu->op, x.rest, y.rest);
   return (struct terms){rest, nir_build_alu2(b, alu->op, x.constant, y.constant)};
}

static nir_def *
factor(nir_builder *b, nir_alu_instr *alu, unsigned scaled)
{
   nir_def *constant = nir_ssa_for_alu_src(b, alu, !scaled);
   if (alu->op == nir_op_imul)
      return constant;
   return nir_ishl(b, nir_imm_intN_t(b, 1, alu->def.bit_size), constant);
}

/* NIR is no better at a chain of products, so a product of one becomes a single product too. */
static struct terms
scale_terms(nir_builder *b, nir_alu_instr *alu, unsigned scaled)
{
   const struct terms x = split(b, alu, scaled);
   nir_def *outer = factor(b, alu, scaled);
   nir_def *constant = nir_imul(b, x.constant, outer);

   nir_alu_instr *inner = nir_def_as_alu_or_null(x.rest);
   const int inner_scaled = inner ? scaled_source(inner) : -1;
   if (inner_scaled < 0)
      return (struct terms){nir_imul(b, x.rest, outer), constant};

   nir_def *both = nir_imul(b, factor(b, inner, inner_scaled), outer);
   return (struct terms){nir_imul(b, nir_ssa_for_alu_src(b, inner, inner_scaled), both), constant};
}

/* The pass flags of an instruction count the products in the chain that ends with it. */
static bool
gather_constant(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const int scaled = scaled_source(alu);
   alu->instr.pass_flags = 0;
   if (scaled < 0 && !is_sum(alu))
      return false;

   unsigned products = 0;
   bool carries_constant = false;
   for (unsigned i = 0; i < 2; i++) {
      const nir_alu_instr *link = previous_link(alu, i);
      products = MAX2(products, link ? link->instr.pass_flags : 0);
      carries_constant |= has_constant_term(link);
   }
   products = MIN2(products + (scaled >= 0), MIN_PRODUCTS);
   alu->instr.pass_flags = products;
   if (products < MIN_PRODUCTS || !carries_constant)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   b->constant_fold_alu = true;
   const struct terms terms = scaled < 0 ? add_terms(b, alu) : scale_terms(b, alu, scaled);
   nir_def *sum = nir_iadd(b, terms.rest, terms.constant);
   nir_def_instr(sum)->pass_flags = products;
   nir_def_replace(&alu->def, sum);
   return true;
}

bool
trefoil_gather_constant_terms(nir_shader *nir)
{
   const bool progress = nir_shader_alu_pass(nir, gather_constant, nir_metadata_control_flow, NULL);
   if (progress)
      nir_opt_dce(nir);
   return progress;
}
