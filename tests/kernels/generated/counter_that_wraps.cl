// nir_loop_analyze tests only the iterations next to its estimate, and so misses an earlier end.
// run: k zeros:1 --expect o=8
kernel void k(global uint *o)
{
    uint trips = 0;
    for (uint i = -54; i >= 46; i += 7)
        trips++;
    *o = trips;
}
