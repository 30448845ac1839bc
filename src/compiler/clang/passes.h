/* Passes over the LLVM IR that clang makes, for what the SPIR-V translator would refuse or get
 * wrong. translator.cpp has their order.
 */
#pragma once

#include <string>

namespace llvm {
class Function;
class Module;
}

namespace trefoil {

/* The translator takes a function for a built-in by its name alone. So a program's own overloads go
 * through it with this before their names, and src/compiler/spirv/own_names.rs takes it off again.
 */
constexpr char own_prefix[] = "trefoil.own.";

/* From clang 21 on, a kernel's body is a function of its own, with this before its name. */
constexpr char kernel_body_prefix[] = "__clang_ocl_kern_imp_";

/* The section of a kernel that is yet to be renamed has this before the new name. */
constexpr char rename_prefix[] = "trefoil.rename.";

/* SPIR's numbers for address spaces. */
constexpr unsigned private_space = 0;
constexpr unsigned constant_space = 2;
constexpr unsigned generic_space = 4;

/* Does arithmetic on booleans in a wider type. */
void lower_boolean_arithmetic(llvm::Function &function);

/* Corrects calls of the OpenCL C functions that the translator lacks, or has only in part. */
void lower_built_ins(llvm::Module &module);

/* Expands __builtin_add_overflow and its like, and __builtin_memmove. */
void lower_intrinsics(llvm::Module &module);

/* Folds constant expressions, and puts clang's own tables in the constant address space. */
void lower_constants(llvm::Module &module);

/* Gives another type, of the same layout, to what has an array too short or too long for SPIR-V. */
void lower_array_sizes(llvm::Module &module);

/* Has initialisers reach the variables that hold addresses through imports. */
void break_initializer_cycles(llvm::Module &module);

/* An error message for the first thing that SPIR-V cannot express, or else nothing. */
std::string check_expressible(const llvm::Module &module);

} /* namespace trefoil */
