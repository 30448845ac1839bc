// NIR takes a start of 0 to give the most trips, and unrolls one too few.
// run: k zeros:1 0xffffffff --expect o=4
kernel void k(global uint *o, uint i)
{
    uint trips = 0;
    do
        trips++;
    while ((i += 3) <= 8);
    *o = trips;
}
