/* The intrinsics behind clang's own built-ins that the SPIR-V translator (15 to 22) lacks or gets
 * wrong: arithmetic with a flag for overflow, and memmove.
 */

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "calls.h"
#include "passes.h"

using namespace llvm;
using namespace trefoil;

namespace {

struct checked {
   Value *result;
   Value *overflows;
};

/* For operands of 8, 16, 32 or 64 bits. */
checked
compute(IRBuilder<> &builder, Instruction::BinaryOps op, bool is_signed, Value *a, Value *b)
{
   Type *type = a->getType();
   const unsigned bits = type->getIntegerBitWidth();
   Value *zero = ConstantInt::get(type, 0);
   Value *result = builder.CreateBinOp(op, a, b);

   if (op == Instruction::Mul) {
      const std::string parameters(2, (is_signed ? "csil" : "htjm")[Log2_32(bits / 8)]);
      Value *high = call_built_in(builder, "mul_hi", parameters, type, {a, b});
      Value *extension = is_signed ? builder.CreateAShr(result, bits - 1) : zero;
      return {result, builder.CreateICmpNE(high, extension)};
   }
   if (!is_signed)
      return {result, builder.CreateICmpULT(op == Instruction::Add ? result : a, b)};

   Value *shrank = builder.CreateICmpSLT(result, a);
   Value *should_shrink =
      op == Instruction::Add ? builder.CreateICmpSLT(b, zero) : builder.CreateICmpSGT(b, zero);
   return {result, builder.CreateICmpNE(shrank, should_shrink)};
}

/* A number of 65 bits, which has room for both a long and a ulong. */
struct wide {
   Value *low;
   Value *is_negative;
};

/* The value of a constant or of an extension. Null members if it is neither. */
wide
widen(IRBuilder<> &builder, Value *value)
{
   if (const auto *constant = dyn_cast<ConstantInt>(value)) {
      return {builder.getInt(constant->getValue().sextOrTrunc(64)),
              builder.getInt1(constant->isNegative())};
   }
   if (!isa<ZExtInst, SExtInst>(value))
      return {};
   const bool is_signed = isa<SExtInst>(value);
   Value *narrow = cast<Instruction>(value)->getOperand(0);
   Value *low = builder.CreateIntCast(narrow, builder.getInt64Ty(), is_signed);
   return {low, is_signed ? builder.CreateICmpSLT(low, builder.getInt64(0)) : builder.getFalse()};
}

/* Sets `result`, and gives whether it overflowed. */
Value *
compute_wide(IRBuilder<> &builder, Instruction::BinaryOps op, wide a, wide b, wide &result)
{
   if (op == Instruction::Mul) {
      const auto negate_if = [&](Value *condition, Value *value) {
         return builder.CreateSelect(condition, builder.CreateNeg(value), value);
      };
      Value *size_a = negate_if(a.is_negative, a.low);
      Value *size_b = negate_if(b.is_negative, b.low);
      const checked size = compute(builder, op, false, size_a, size_b);
      Value *signs_differ = builder.CreateICmpNE(a.is_negative, b.is_negative);
      result.low = negate_if(signs_differ, size.result);
      result.is_negative = builder.CreateAnd(signs_differ, builder.CreateIsNotNull(size.result));
      return size.overflows;
   }

   /* What lies above the low bits, as a small signed number. */
   Type *type = builder.getInt32Ty();
   const checked low = compute(builder, op, false, a.low, b.low);
   Value *high = builder.CreateSExt(a.is_negative, type);
   high = builder.CreateBinOp(op, high, builder.CreateSExt(b.is_negative, type));
   high = builder.CreateBinOp(op, high, builder.CreateZExt(low.overflows, type));
   result.low = low.result;
   result.is_negative = builder.CreateICmpSLT(high, builder.getInt32(0));
   return builder.CreateICmpNE(high, builder.CreateSExt(result.is_negative, type));
}

/* Replaces what clang does with a wide result: it narrows the result to the program's type, extends
 * that again, and compares the two.
 */
void
replace_wide_uses(Instruction *old, wide result)
{
   for (User *user : make_early_inc_range(old->users())) {
      if (auto *narrowed = dyn_cast<TruncInst>(user))
         replace(narrowed, IRBuilder<>(narrowed).CreateTrunc(result.low, narrowed->getType()));
   }
   for (User *user : make_early_inc_range(old->users())) {
      auto *comparison = dyn_cast<ICmpInst>(user);
      if (!comparison || comparison->getPredicate() != CmpInst::ICMP_NE)
         continue;
      IRBuilder<> builder(comparison);
      Value *extended = comparison->getOperand(1);
      const wide kept = widen(builder, extended);
      if (!kept.low)
         continue;
      Value *low_differs = builder.CreateICmpNE(result.low, kept.low);
      Value *sign_differs = builder.CreateICmpNE(result.is_negative, kept.is_negative);
      replace(comparison, builder.CreateOr(low_differs, sign_differs));
      RecursivelyDeleteTriviallyDeadInstructions(extended);
   }
}

/* Given both signed and unsigned types, clang works in a type of one more bit than they have. */
void
lower_overflow(WithOverflowInst *call)
{
   IRBuilder<> builder(call);
   const unsigned bits = call->getLHS()->getType()->getScalarSizeInBits();
   const Instruction::BinaryOps op = call->getBinaryOp();
   checked plain = {};
   wide mixed = {};
   if (bits == 8 || bits == 16 || bits == 32 || bits == 64) {
      plain = compute(builder, op, call->isSigned(), call->getLHS(), call->getRHS());
   } else {
      if (bits > 65 || !call->isSigned())
         return;
      const wide a = widen(builder, call->getLHS());
      const wide b = widen(builder, call->getRHS());
      if (!a.low || !b.low)
         return;
      plain.overflows = compute_wide(builder, op, a, b, mixed);
   }

   for (User *user : make_early_inc_range(call->users())) {
      auto *part = cast<ExtractValueInst>(user);
      if (part->getIndices()[0] == 1) {
         replace(part, plain.overflows);
      } else if (plain.result) {
         replace(part, plain.result);
      } else {
         replace_wide_uses(part, mixed);
         if (part->use_empty())
            part->eraseFromParent();
      }
   }
   RecursivelyDeleteTriviallyDeadInstructions(call);
}

/* A loop that copies downwards if the destination is above the source. */
void
lower_memmove(MemMoveInst *call)
{
   IRBuilder<> builder(call);
   Value *length = call->getLength();
   Type *index_type = length->getType();
   const Align align =
      std::min(call->getDestAlign().valueOrOne(), call->getSourceAlign().valueOrOne());
   const KnownBits known = computeKnownBits(length, call->getModule()->getDataLayout());
   const Align unit = std::min(align, Align(1 << std::min(known.countMinTrailingZeros(), 3u)));
   Type *element = builder.getIntNTy(unit.value() * 8);
   Value *count = builder.CreateLShr(length, Log2(unit));

   /* Different address spaces overlap only through the generic one. */
   const unsigned to_space = call->getDestAddressSpace();
   const unsigned from_space = call->getSourceAddressSpace();
   const unsigned common_space = std::max(to_space, from_space);
   Value *is_downwards = builder.getFalse();
   if (from_space != constant_space && (to_space == from_space || common_space == generic_space)) {
      const auto address = [&](Value *pointer) {
         Type *type = PointerType::get(builder.getInt8Ty(), common_space);
         return builder.CreatePtrToInt(builder.CreatePointerCast(pointer, type), index_type);
      };
      Value *to = address(call->getRawDest());
      is_downwards = builder.CreateICmpUGT(to, address(call->getRawSource()));
   }
   Value *to = builder.CreateBitCast(call->getRawDest(), PointerType::get(element, to_space));
   Value *from = builder.CreateBitCast(call->getRawSource(), PointerType::get(element, from_space));

   BasicBlock *before = call->getParent();
   Instruction *exit = SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), call, false);
   BasicBlock *loop = exit->getParent();
   builder.SetInsertPoint(exit);
   PHINode *done = builder.CreatePHI(index_type, 2);
   Value *next = builder.CreateAdd(done, ConstantInt::get(index_type, 1));
   done->addIncoming(ConstantInt::get(index_type, 0), before);
   done->addIncoming(next, loop);
   Value *index = builder.CreateSelect(is_downwards, builder.CreateSub(count, next), done);
   Value *value = builder.CreateAlignedLoad(element, builder.CreateGEP(element, from, index), unit,
                                            call->isVolatile());
   builder.CreateAlignedStore(value, builder.CreateGEP(element, to, index), unit,
                              call->isVolatile());
   builder.CreateCondBr(builder.CreateICmpULT(next, count), loop, call->getParent());
   exit->eraseFromParent();
   call->eraseFromParent();
}

} /* namespace */

void
trefoil::lower_intrinsics(Module &module)
{
   for (Function &function : make_early_inc_range(module)) {
      if (!function.isIntrinsic())
         continue;
      for (CallInst *call : calls_of(function)) {
         if (auto *arithmetic = dyn_cast<WithOverflowInst>(call))
            lower_overflow(arithmetic);
         else if (auto *move = dyn_cast<MemMoveInst>(call))
            lower_memmove(move);
      }
      if (function.use_empty())
         function.eraseFromParent();
   }
}
