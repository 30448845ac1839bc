// The lanes before the wrap are 4 GiB from those after it, and are switched off.
// run: k -g 4096 -l 64 9*4093 range:4100 3 --expect out=range:4093
// run: k -g 4100 -l 20 9*4097 range:4100 3 --expect out=range:4097
// run: k -g 96 -l 12 9*93 range:4100 3 --expect out=range:93
kernel void k(global uint *out, global const uint *in, uint back) {
   uint i = (uint)get_global_id(0) - back;
   if (i < 1 << 20) out[i] = in[i];
}
