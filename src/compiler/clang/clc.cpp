/* clang, the SPIR-V translator and SPIRV-Tools may throw, which must not reach Rust. */

#include <exception>
#include <vector>

#include <llvm/Config/llvm-config.h>

#include "compiler/clc/clc_helpers.h"
#include "trefoil/compiler.h"
#include "util/memstream.h"

template <typename Call>
static bool
catching(const clc_logger *logger, Call call)
{
   try {
      return call();
   } catch (const std::exception &error) {
      clc_error(logger, "the compiler threw an exception: %s\n", error.what());
   } catch (...) {
      clc_error(logger, "the compiler threw an exception\n");
   }
   return false;
}

static bool
compile(const clc_compile_args *args, const clc_logger *logger, clc_binary *out, set *dependencies)
{
   trefoil_register_clang_plugin();
   trefoil_register_clang_dialect();
   trefoil_register_clang_limits();
   return catching(logger, [&] {
      std::vector<const char *> options(args->args, args->args + args->num_args);
      /* Otherwise a three-component vector is stored as four, and NIR has to keep the variable in
       * memory. dialect.cpp does the same for newer versions, which have no such option.
       */
      if (LLVM_VERSION_MAJOR < 20)
         options.push_back("-fpreserve-vec3-type");

      clc_compile_args all_args = *args;
      all_args.args = options.data();
      all_args.num_args = options.size();
      return clc_compile_c_to_spirv(&all_args, logger, out, dependencies);
   });
}

static bool
parse(const clc_binary *spirv, const clc_logger *logger, clc_parsed_spirv *out)
{
   return catching(logger, [&] { return clc_parse_spirv(spirv, logger, out); });
}

static bool
validate(const clc_binary *spirv, const clc_logger *logger)
{
   /* A kernel may have as many one-byte arguments as CL_DEVICE_MAX_PARAMETER_SIZE allows. */
   const clc_validator_options options = {4096};
   return catching(logger, [&] { return clc_validate_spirv(spirv, logger, &options); });
}

static char *
disassemble(const clc_binary *spirv)
{
   char *text = nullptr;
   size_t size;
   u_memstream stream;
   if (!u_memstream_open(&stream, &text, &size))
      return nullptr;

   const clc_logger silent = {};
   catching(&silent, [&] { return clc_dump_spirv(spirv, u_memstream_get(&stream)), true; });
   u_memstream_close(&stream);
   return text;
}

extern "C" PUBLIC const trefoil_clc_functions trefoil_clc = {
   .compile = compile,
   .parse = parse,
   .validate = validate,
   .free_spirv = clc_free_spirv,
   .free_parsed = clc_free_parsed_spirv,
   .disassemble = disassemble,
};
