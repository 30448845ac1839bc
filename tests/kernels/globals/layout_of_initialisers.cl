// run: k --options=-cl-std=CL3.0 0 --expect o=1
// fails on softpipe virgl: must reside in constant address space
struct __attribute__((packed)) tight { char a; int b; };
char first = 1;
struct { char a; short3 b; struct tight c[2]; float d; bool e; } mixed =
   {2, (short3)(3, 4, -5), {{6, 7}, {8, 9}}, 10, 1};
int zeros[1 << 20], aligned __attribute__((aligned(64))) = 11;
kernel void k(global int *o) {
   *o = first == 1 && mixed.a == 2 && mixed.b.z == -5 && mixed.c[1].b == 9 &&
        mixed.d == 10 && mixed.e &&
        zeros[*o + (1 << 20) - 1] == 0 && aligned == 11 && (size_t)&aligned % 64 == 0;
}
