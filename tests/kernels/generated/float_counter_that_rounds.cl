// nir_loop_analyze multiplies a float's step, where the loop adds it and rounds each time.
// run: k zeros:1 --expect o=10
kernel void k(global uint *o)
{
    uint trips = 0;
    for (float x = 0; x <= 1.0f; x += 0.1f)
        trips++;
    *o = trips;
}
