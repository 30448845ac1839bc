// The address is first computed under an `if` in a loop that has no other way out.
// run: k --global 4 --local 4 range:4 5 --expect o=2522782777,3764152856,2795543304,2922360300
kernel void k(global uint *o, uint u)
{
    uint id = get_local_id(0), h = id + u;
    for (;;) {
        h = h * 69069 + 999;
        if (h >> 16 & 1) {
            o[id] += h;
            if (h >> 17 & 1)
                break;
        }
    }
    if (h >> 18 & 1)
        o[id] *= h;
}
