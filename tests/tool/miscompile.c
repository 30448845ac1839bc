/* Plants a bug in llvmpipe's back end, by standing between gallivm and LLVM's builder.
 * -DASKED= names one of LLVM's calls with two operands, and -DGIVEN= the one that it gets instead.
 */

typedef void *binary(void *builder, void *x, void *y, const char *name);
binary GIVEN;

void *
ASKED(void *builder, void *x, void *y, const char *name)
{
   return GIVEN(builder, x, y, name);
}
