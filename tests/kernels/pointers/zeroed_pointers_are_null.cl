// No variable's address is null.
// run: k 0 1 --expect o=1125
// run: k --options=-cl-std=CL3.0 0 1 --expect o=1125
typedef struct { private int *own; local int *shared; global int *far; int v; } job;
kernel void k(global int *o, local int *given) {
   int first[2] = {*o, 1};
   local int *none = 0;
   job jobs[3] = {0};
   jobs[*o + 1] = (job){first, given, o};
   *given = 20;
   const job *empty = &jobs[*o], *full = &jobs[*o + 1];
   *o = !empty->own + !empty->shared + !empty->far + (empty->shared == none) +
        ((size_t)empty->own == 0) + (full->own ? 100 * full->own[*o + 1] : 0) +
        (full->shared ? *full->shared : 0) + 1000 * (full->shared == given);
}
