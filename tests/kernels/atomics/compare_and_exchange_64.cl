// run: k --options='-cl-std=CL3.0 -DT=long -DA=atomic_long' -g 128 -l 32 zeros:1 --expect o=384
// run: k --options='-cl-std=CL3.0 -DT=ulong -DA=atomic_ulong' -g 128 -l 32 zeros:1 --expect o=384
// run: k --options='-cl-std=CL3.0 -DT=double -DA=atomic_double' -g 128 -l 32 zeros:1 --expect o=384
// run: k --options='-cl-std=CL3.0 -DT=size_t -DA=atomic_size_t' -g 128 -l 32 zeros:1 --expect o=384
// run: k --options='-cl-std=CL3.0 -DT=intptr_t -DA=atomic_intptr_t' -g 128 -l 32 zeros:1 --expect
//   o=384
// fails on softpipe virgl: unknown type name 'atomic_long'
#include "compare_and_exchange.cl"
