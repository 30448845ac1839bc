// NIR cannot count this loop as it stands, and miscounts it once radeonsi has peeled it.
// run: k zeros:1 --expect o=0x7ffffffffffffffc
// run: after_another zeros:1 --expect o=0x7ffffffffffffffc
kernel void k(global ulong *o)
{
    ulong i = 0x8000000000000000;
    while ((long)(i + 2) < 0x7ffffffffffffff4)
        i -= 2;
    *o = i;
}

// The first loop has the second peeled early, so that it tests its counter's last value.
kernel void after_another(global ulong *o)
{
    ulong turns = 0, i = 0x8000000000000000;
    #pragma unroll 16
    do {} while (++turns < 2);
    while ((long)(i + 2) < 0x7ffffffffffffff4)
        i -= 2;
    *o = i;
}
