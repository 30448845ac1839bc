// They are in every address space.
// run: k uchar:7,1,2,3,1,8,2,4,5,2,9,0x7f,6,7,0x7f 1 --expect
//   data=7,0x80,249,248,0x80,8,254,253,252,254,9,253,251,250,253
typedef struct __attribute__((packed)) { char c; int i; } odd;
kernel void k(global odd *data, int index) {
   local odd shared[3];
   odd own[3];
   for (int i = 0; i < 3; i++) own[i].i = ~data[i].i;
   for (int i = 0; i < 3; i++) shared[i].i = own[(i + index) % 3].i;
   barrier(CLK_LOCAL_MEM_FENCE);
   for (int i = 0; i < 3; i++) data[i].i = shared[(i + index) % 3].i;
}
