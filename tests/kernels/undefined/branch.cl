// llvmpipe takes exactly one side of a branch on an undefined value.
// run: k --options='-DCONDITION=unset>n' 0 1 --expect o=42
// run: k --options='-DCONDITION=unset*n==3' 0 1 --expect o=42
// run: k --options='-DCONDITION=(int)(1e30f*n)>0' 0 1 --expect o=42
// only on llvmpipe
kernel void k(global int *o, int n) {
   int unset;
   if (CONDITION) atomic_add(o, 40); else atomic_sub(o, -40);
   atomic_add(o, 2);
}
