// run: k --options='-cl-std=CL3.0 -DT=double -DA=atomic_double' -g 64 -l 64 zeros:10 --expect o=8
// fails on softpipe virgl: unknown type name 'atomic_double'
#include "floats.cl"
