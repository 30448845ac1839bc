// The border of an integer image with no alpha channel has an alpha of 0, and not 1.
// run: k zeros:1 r-uint32:2x2:range:4 clamp --expect o=1
// fails on softpipe: expected 1, got 0
kernel void k(global uint *o, read_only image2d_t image, sampler_t sampler)
{
    *o = read_imageui(image, sampler, (float2)(-0.5f, 0.5f)).w;
}
