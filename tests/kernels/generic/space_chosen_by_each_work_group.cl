// Built-in functions follow the choice.
// run: k --options=-cl-std=CL3.0 -g 3 -l 1 zeros:4 --expect o=1575
typedef struct { int count; float whole; } pair;
kernel void k(global int *o) {
   local pair shared;
   pair own;
   pair *p = get_group_id(0) == 0 ? (pair *)&o[2] :
             get_group_id(0) == 1 ? (pair *)&shared : &own;
   *p = (pair){4, 0};
   atomic_fetch_add((atomic_int *)&p->count, 1);
   const float part = fract(2.5f + o[1], &p->whole);
   const pair copy = *p;
   atomic_add(o, (int)(copy.count + 10 * copy.whole + 1000 * part));
}
