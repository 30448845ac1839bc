// A write to a variable must be seen through a pointer to it, and must not be seen in a copy of it.
// run: read_through_pointer range:4 --expect o=0,5,9,3
// run: written_through_pointer range:4 --expect o=0,7,9,3
// run: copy_of_local --local 1 range:4 --expect o=0,1,3,101

kernel void read_through_pointer(global int *o)
{
    int a = 5, b = 6, *table[2] = {&a, &b}, *p = table[o[0]];
    o[1] = *p;
    a = 9;
    o[2] = *p;
}

kernel void written_through_pointer(global int *o)
{
    int a = 5, b = 6, *table[2] = {&a, &b}, *p = table[o[0]];
    *p = 7;
    o[1] = a;
    a = 9;
    o[2] = *p;
}

typedef struct { int a, b; } Pair;

kernel void copy_of_local(global int *o)
{
    local Pair pair;
    if (o[1])
        pair.a = 100 + o[1];
    Pair copies[2];
    copies[1].a = 3;
    copies[0] = pair;
    pair.a = 7;
    o[3] = copies[0].a;
    o[2] = copies[o[1]].a;
}
