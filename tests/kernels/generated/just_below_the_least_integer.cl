// NIR takes these floats to be out of range, though their whole parts are not.
// run: k zeros:3 --expect o=-128,-32768,-128
kernel void k(global int *o)
{
    float x = 128.5f, y = -32768.004f;
    o[0] = (char)-x;
    o[1] = (short)y;
    o[2] = convert_char_rtp(-x);
}
