// NIR cannot count this loop as it stands, and miscounts it once radeonsi has peeled it.
// run: k zeros:1 --expect o=0x7ffffffffffffffc
kernel void k(global ulong *o)
{
    ulong i = 0x8000000000000000;
    while ((long)(i + 2) < 0x7ffffffffffffff4)
        i -= 2;
    *o = i;
}
