/* Arrays that SPIR-V has no room for, whatever the translator's version.
 *
 * An array type has at least one element, so there is none for `int a[]` or `int a[0]`. Each type
 * that has such an array in it, or leads to one through a pointer, becomes plain storage of the
 * same size and alignment, and is addressed in bytes.
 *
 * An instruction has at most 65,535 words, so a longer initialiser is cut into pieces.
 */

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "calls.h"
#include "passes.h"

using namespace llvm;
using namespace trefoil;

namespace {

const unsigned max_elements = 1 << 15;

class lowering : ValueMapTypeRemapper {
public:
   explicit lowering(Module &module) : module(module), layout(module.getDataLayout()) {}

   void run()
   {
      find_inexpressible_types();
      for (GlobalVariable &variable : make_early_inc_range(module.globals()))
         reshape_variable(variable);
      if (!inexpressible.empty()) {
         address_all_in_bytes();
         retype_functions();
      }
   }

private:
   /* Finds every type of the module, and then spreads from the empty arrays to their users. */
   void find_inexpressible_types()
   {
      std::vector<Type *> pending;
      SmallPtrSet<Type *, 32> seen;
      SmallPtrSet<const Value *, 32> seen_constants;
      std::vector<const User *> users;
      for (const GlobalObject &global : module.global_objects()) {
         pending.push_back(global.getValueType());
         users.push_back(&global);
      }
      for (const Function &function : module) {
         for (const Instruction &instruction : instructions(function))
            users.push_back(&instruction);
      }
      while (!users.empty()) {
         const User *user = users.back();
         users.pop_back();
         pending.push_back(user->getType());
         if (const auto *variable = dyn_cast<AllocaInst>(user))
            pending.push_back(variable->getAllocatedType());
         else if (const auto *address = dyn_cast<GEPOperator>(user))
            pending.push_back(address->getSourceElementType());
         for (const Value *operand : user->operand_values()) {
            if (isa<Constant>(operand) && seen_constants.insert(operand).second)
               users.push_back(cast<Constant>(operand));
         }
      }

      DenseMap<Type *, std::vector<Type *>> containers;
      std::vector<Type *> found;
      while (!pending.empty()) {
         Type *type = pending.back();
         pending.pop_back();
         if (!seen.insert(type).second)
            continue;
         if (type->isArrayTy() && type->getArrayNumElements() == 0)
            found.push_back(type);
         for (Type *part : type->subtypes()) {
            containers[part].push_back(type);
            pending.push_back(part);
         }
      }
      while (!found.empty()) {
         Type *type = found.back();
         found.pop_back();
         if (inexpressible.insert(type).second)
            append_range(found, containers[type]);
      }
   }

   Type *remapType(Type *type) override
   {
      if (!inexpressible.count(type))
         return type;
      if (const auto *pointer = dyn_cast<PointerType>(type))
         return PointerType::get(remapType(type->getContainedType(0)), pointer->getAddressSpace());
      if (const auto *function = dyn_cast<FunctionType>(type)) {
         std::vector<Type *> parameters;
         for (Type *parameter : function->params())
            parameters.push_back(remapType(parameter));
         return FunctionType::get(remapType(function->getReturnType()), parameters,
                                  function->isVarArg());
      }

      const uint64_t align = layout.getABITypeAlign(type).value();
      Type *unit = Type::getIntNTy(module.getContext(), std::min<uint64_t>(align, 8) * 8);
      if (align > 8)
         unit = FixedVectorType::get(unit, align / 8);
      return StructType::get(ArrayType::get(unit, std::max<uint64_t>(size_of(type) / align, 1)));
   }

   uint64_t size_of(Type *type) const { return layout.getTypeAllocSize(type); }

   Value *as_bytes(IRBuilder<> &builder, Value *pointer)
   {
      const unsigned space = pointer->getType()->getPointerAddressSpace();
      return builder.CreateBitCast(pointer, PointerType::get(builder.getInt8Ty(), space));
   }

   /* Gives a constant if the address is one. */
   Value *compute_in_bytes(IRBuilder<> &builder, GEPOperator *address)
   {
      Type *index_type = layout.getIndexType(address->getType());
      Value *offset = ConstantInt::get(index_type, 0);
      for (auto step = gep_type_begin(address); step != gep_type_end(address); ++step) {
         Value *term;
         if (StructType *type = step.getStructTypeOrNull()) {
            const unsigned member = cast<ConstantInt>(step.getOperand())->getZExtValue();
            term =
               ConstantInt::get(index_type, layout.getStructLayout(type)->getElementOffset(member));
         } else {
            Value *index = builder.CreateSExtOrTrunc(step.getOperand(), index_type);
            term = builder.CreateMul(index,
                                     ConstantInt::get(index_type, size_of(step.getIndexedType())));
         }
         offset = builder.CreateAdd(offset, term);
      }
      Value *base = as_bytes(builder, address->getPointerOperand());
      return builder.CreateBitCast(builder.CreateGEP(builder.getInt8Ty(), base, offset),
                                   address->getType());
   }

   bool goes_through_inexpressible(const Value *value) const
   {
      const auto *address = dyn_cast<GEPOperator>(value);
      return address && inexpressible.count(address->getSourceElementType());
   }

   Constant *address_in_bytes(Constant *constant)
   {
      if (!isa<ConstantExpr, ConstantAggregate>(constant))
         return constant;
      std::vector<Constant *> operands;
      for (Value *operand : constant->operand_values())
         operands.push_back(address_in_bytes(cast<Constant>(operand)));
      if (auto *type = dyn_cast<ArrayType>(constant->getType()))
         return ConstantArray::get(type, operands);
      if (auto *type = dyn_cast<StructType>(constant->getType()))
         return ConstantStruct::get(type, operands);
      if (isa<ConstantVector>(constant))
         return ConstantVector::get(operands);

      constant = cast<ConstantExpr>(constant)->getWithOperands(operands);
      if (!goes_through_inexpressible(constant))
         return constant;
      IRBuilder<> builder(module.getContext());
      return cast<Constant>(compute_in_bytes(builder, cast<GEPOperator>(constant)));
   }

   /* Whether a constant needs another type. */
   bool is_misshapen(const Constant *constant) const
   {
      if (inexpressible.count(constant->getType()))
         return true;
      if (const auto *numbers = dyn_cast<ConstantDataArray>(constant))
         return numbers->getNumElements() > max_elements;
      return isa<ConstantAggregate>(constant) &&
             (constant->getNumOperands() > max_elements ||
              any_of(constant->operand_values(),
                     [&](const Value *part) { return is_misshapen(cast<Constant>(part)); }));
   }

   /* One constant with the bytes of these, one after the other. */
   Constant *concatenate(ArrayRef<Constant *> parts)
   {
      if (parts.size() > max_elements) {
         std::vector<Constant *> pieces;
         for (size_t start = 0; start < parts.size(); start += max_elements)
            pieces.push_back(concatenate(parts.drop_front(start).take_front(max_elements)));
         return concatenate(pieces);
      }
      Type *first = parts.front()->getType();
      if (all_of(parts, [&](const Constant *part) { return part->getType() == first; }))
         return ConstantArray::get(ArrayType::get(first, parts.size()), parts);
      return ConstantStruct::getAnon(parts, /* Packed */ true);
   }

   /* The same as concatenating the elements, without making a constant of each. */
   Constant *cut(const ConstantDataArray &numbers)
   {
      const uint64_t element_size = numbers.getElementByteSize();
      std::vector<Constant *> pieces;
      for (StringRef rest = numbers.getRawDataValues(); !rest.empty();) {
         const StringRef piece = rest.take_front(max_elements * element_size);
         pieces.push_back(
            ConstantDataArray::getRaw(piece, piece.size() / element_size, numbers.getElementType()));
         rest = rest.drop_front(piece.size());
      }
      return concatenate(pieces);
   }

   Constant *zeros(uint64_t size)
   {
      return Constant::getNullValue(ArrayType::get(Type::getInt8Ty(module.getContext()), size));
   }

   /* The same bytes, in a type that SPIR-V has. */
   Constant *reshape(Constant *constant)
   {
      Type *type = constant->getType();
      if (!is_misshapen(constant))
         return constant;
      if (type->isPointerTy()) {
         IRBuilder<> builder(module.getContext());
         return cast<Constant>(as_bytes(builder, constant));
      }
      if (isa<UndefValue>(constant))
         return UndefValue::get(remapType(type));
      if (constant->isNullValue() || size_of(type) == 0)
         return Constant::getNullValue(remapType(type));

      if (auto *numbers = dyn_cast<ConstantDataArray>(constant))
         return cut(*numbers);

      std::vector<Constant *> parts;
      uint64_t end = 0;
      auto *struct_type = dyn_cast<StructType>(type);
      for (unsigned i = 0; Constant *part = constant->getAggregateElement(i); i++) {
         const uint64_t size = size_of(part->getType());
         if (size == 0)
            continue;
         uint64_t offset = end;
         if (struct_type)
            offset = layout.getStructLayout(struct_type)->getElementOffset(i);
         if (offset > end)
            parts.push_back(zeros(offset - end));
         parts.push_back(reshape(part));
         end = offset + size;
      }
      if (size_of(type) > end)
         parts.push_back(zeros(size_of(type) - end));
      return concatenate(parts);
   }

   void reshape_variable(GlobalVariable &old)
   {
      Constant *value =
         old.hasInitializer() ? old.getInitializer() : UndefValue::get(old.getValueType());
      if (!is_misshapen(value))
         return;
      value = reshape(value);
      auto *variable =
         new GlobalVariable(module, value->getType(), old.isConstant(), old.getLinkage(),
                            old.hasInitializer() ? value : nullptr, "", &old,
                            old.getThreadLocalMode(), old.getAddressSpace());
      variable->copyAttributesFrom(&old);
      variable->setAlignment(layout.getPreferredAlign(&old));
      variable->takeName(&old);
      old.replaceAllUsesWith(ConstantExpr::getBitCast(variable, old.getType()));
      old.eraseFromParent();
   }

   void address_all_in_bytes()
   {
      for (GlobalVariable &variable : module.globals()) {
         if (variable.hasInitializer())
            variable.setInitializer(address_in_bytes(variable.getInitializer()));
      }
      for (Function &function : module) {
         for (Instruction &instruction : make_early_inc_range(instructions(function))) {
            for (Use &operand : instruction.operands()) {
               if (auto *constant = dyn_cast<Constant>(operand))
                  operand.set(address_in_bytes(constant));
            }
            if (goes_through_inexpressible(&instruction)) {
               IRBuilder<> builder(&instruction);
               replace(&instruction, compute_in_bytes(builder, cast<GEPOperator>(&instruction)));
            }
         }
      }
   }

   void retype_struct_parameters(Function &function)
   {
      AttributeList attributes = function.getAttributes();
      for (unsigned index : attributes.indexes()) {
         for (Attribute::AttrKind kind : {Attribute::ByVal, Attribute::StructRet}) {
            if (Type *type = attributes.getAttributeAtIndex(index, kind).getValueAsType())
               attributes = attributes.replaceAttributeTypeAtIndex(module.getContext(), index, kind,
                                                                   remapType(type));
         }
      }
      function.setAttributes(attributes);
   }

   /* A function cannot change its type, so each is replaced by a copy. */
   void retype_functions()
   {
      std::vector<Function *> originals;
      for (Function &function : module) {
         if (!function.isIntrinsic())
            originals.push_back(&function);
      }

      ValueToValueMapTy copies;
      for (Function *old : originals) {
         auto *type = cast<FunctionType>(remapType(old->getFunctionType()));
         Function *copy = Function::Create(type, old->getLinkage(), "", module);
         copy->takeName(old);
         copy->copyAttributesFrom(old);
         copies[old] = copy;
      }
      for (Function *old : originals) {
         auto *copy = cast<Function>(copies[old]);
         for (Argument &argument : old->args()) {
            copy->getArg(argument.getArgNo())->takeName(&argument);
            copies[&argument] = copy->getArg(argument.getArgNo());
         }
         SmallVector<ReturnInst *, 4> returns;
         CloneFunctionInto(copy, old, copies, CloneFunctionChangeType::GlobalChanges, returns, "",
                           nullptr, this);
         retype_struct_parameters(*copy);
      }
      for (GlobalVariable &variable : module.globals()) {
         if (variable.hasInitializer())
            variable.setInitializer(MapValue(variable.getInitializer(), copies, RF_None, this));
      }

      for (Function *old : originals)
         old->dropAllReferences();
      for (Function *old : originals) {
         old->replaceAllUsesWith(
            ConstantExpr::getBitCast(cast<Function>(copies[old]), old->getType()));
         old->eraseFromParent();
      }
   }

   Module &module;
   const DataLayout &layout;
   SmallPtrSet<Type *, 8> inexpressible;
};

} /* namespace */

void
trefoil::lower_array_sizes(Module &module)
{
   lowering(module).run();
}
