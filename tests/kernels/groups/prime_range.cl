// Such a range runs as a large part with full groups and a tail, unless the kernel could tell.
// run: k --options='-DCOUNT=100003' -g 100003 --offset 5 0*100009 --expect o=0*5,100003*100003,0
// run: k --options='-DCOUNT=get_global_size(0)' -g 100003 --offset 5 0*100009 --expect
//   o=0*5,100003*100003,0
// run: k --options='-DCOUNT=99998+get_global_offset(0)' -g 100003 --offset 5 0*100009 --expect
//   o=0*5,100003*100003,0
// run: k --options='-DCOUNT=get_num_groups(0)' -g 100003 --offset 5 0*100009 --expect
//   o=0*5,100003*100003,0
kernel void k(global int *o) { o[get_global_id(0)] += COUNT; }
