// run: k --options='-Werror -Dvalue=1 -Daxis=2 -cl-std=CL3.0' 0*8 range:64 --expect o=7
#if defined(barrier) || defined(get_global_id) || defined(mem_fence)
#error
#endif
#define get_local_id get_local_id
#define work_group_barrier(x) barrier(x)
__attribute__((overloadable)) void barrier(cl_mem_fence_flags);
struct s { int get_group_id; };
int mem_fence(int a, int b) { return a + b; }
kernel void k(global long *o, global const int *n) {
   struct s s = {4};
   work_group_barrier(n[1]);
   *o = mem_fence(s.get_group_id, 3) + get_local_id(0);
}
