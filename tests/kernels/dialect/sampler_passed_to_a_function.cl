// The border is zero.
// run: declared_first 0 r-sint32:1x1:7 edge --expect o=9
// run: defined_first 0 r-sint32:1x1:7 edge --expect o=9
// run: constant_too 0 r-sint32:1x1:7 edge --expect o=9
// run: through_a_kernel 0 r-sint32:1x1:7 edge --expect o=9
#define KERNEL(name) kernel void name(global int *o, read_only image2d_t image, sampler_t s)
#define BORDER CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST
int at(read_only image2d_t image, sampler_t s) { return 1 + read_imagei(image, s, (int2)5).x; }
KERNEL(defined_first) { *o = at(image, s) + 1; }

int later(read_only image2d_t image, sampler_t s);
KERNEL(declared_first) { *o = later(image, s) + 1; }
int later(read_only image2d_t image, sampler_t s) { return 1 + read_imagei(image, s, (int2)5).x; }

constant sampler_t fixed = BORDER;
KERNEL(constant_too) { *o = at(image, fixed) + at(image, s); }

int both(sampler_t a, read_only image2d_t i, sampler_t b) { return at(i, a) + at(i, b); }
KERNEL(other) { *o = both(s, image, BORDER); }
KERNEL(through_a_kernel) { other(o, image, s); }
