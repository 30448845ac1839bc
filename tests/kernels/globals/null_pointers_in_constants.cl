// A null array or struct that holds a pointer.
// run: k range:4 --expect o=1,1,1,3
typedef struct { int a; constant int *p; } Entry;
constant Entry empty[3] = {0};
constant Entry last = {0};
constant Entry *constant lists[2] = {0, &last};

kernel void k(global int *o)
{
    int i = o[1];
    global int *rows[2][9] = {{o}, {0}};
    o[0] = !empty[i].p;
    o[1] = !lists[i]->p;
    o[2] = !rows[i][i];
}
