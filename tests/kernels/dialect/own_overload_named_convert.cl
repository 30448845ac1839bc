// run: k 0*8 range:64 --expect o=255
__attribute__((overloadable)) uchar convert_colour(float v) { return v * 255; }
kernel void k(global long *o, global const int *n) { *o = convert_colour((float)n[1]); }
