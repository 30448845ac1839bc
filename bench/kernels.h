/* Kernels of the shapes that real programs have, in what OpenCL C and GNU C have in common.
 *
 *    KERNEL(name, type of the results, global size, local size, n, source)
 *
 * A global offset may follow the global size. A local size of zeros is left to the implementation.
 * `in` has 32 Mi floats from 0 to 1, except that it has 4 Mi random dwords if the results are BITS.
 */

KERNEL(triad, FLOATS, (1 << 24, 1), (0, 0), 1 << 24,
   kernel void triad(global float *out, global const float *in, int n) {
      size_t i = get_global_id(0);
      out[i] = in[i] + 3 * in[n + i];
   })

KERNEL(stencil, FLOATS, (2048, 2048), (0, 0), 2048,
   kernel void stencil(global float *out, global const float *in, int n) {
      int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
      if (x == 0 || y == 0 || x == n - 1 || y == n - 1) {
         out[i] = in[i];
         return;
      }
      out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
   })

KERNEL(reduce, FLOATS, (1 << 22, 1), (256, 1), 0,
   kernel void reduce(global float *out, global const float *in, int n) {
      local float sums[256];
      uint id = get_local_id(0);
      sums[id] = in[get_global_id(0)];
      for (uint stride = get_local_size(0) / 2; stride; stride /= 2) {
         barrier(CLK_LOCAL_MEM_FENCE);
         if (id < stride)
            sums[id] += sums[id + stride];
      }
      if (!id)
         out[get_group_id(0)] = sums[0];
   })

KERNEL(matmul, FLOATS, (512, 512), (16, 16), 512,
   kernel void matmul(global float *out, global const float *in, int n) {
      local float a[16][16], b[16][16];
      int x = get_local_id(0), y = get_local_id(1);
      int column = get_global_id(0), row = get_global_id(1);
      float sum = 0;
      for (int start = 0; start < n; start += 16) {
         a[y][x] = in[row * n + start + x];
         b[y][x] = in[(n + start + y) * n + column];
         barrier(CLK_LOCAL_MEM_FENCE);
         for (int i = 0; i < 16; i++)
            sum += a[y][i] * b[i][x];
         barrier(CLK_LOCAL_MEM_FENCE);
      }
      out[row * n + column] = sum;
   })

KERNEL(nbody, FLOATS, (8192, 1), (0, 0), 8192,
   kernel void nbody(global float *out, global const float4 *in, int n) {
      float4 own = in[get_global_id(0)];
      float sum = 0;
      for (int i = 0; i < n; i++) {
         float4 other = in[i], d = other - own;
         sum += other[3] / sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01f);
      }
      out[get_global_id(0)] = sum;
   })

KERNEL(math, FLOATS, (1 << 21, 1), (0, 0), 0,
   kernel void math(global float *out, global const float *in, int n) {
      float x = in[get_global_id(0)];
      out[get_global_id(0)] = exp(-x) * sin(8 * x) + log(1 + x);
   })

KERNEL(gray, BITS, (1 << 22, 1), (0, 0), 2048,
   kernel void gray(global uchar *out, global const uchar *in, int n) {
      int i = get_global_id(0);
      if (i < n * n)
         out[i] = (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
   })

KERNEL(brighten, BITS, (1 << 22, 1), (64, 1), 0,
   kernel void brighten(global uchar4 *out, global const uchar4 *in, int n) {
      size_t i = get_global_id(0);
      out[i] = convert_uchar4_sat(convert_float4(in[i]) * 1.25f);
   })

KERNEL(window, BITS, (2000, 2000, 24, 24), (40, 5), 2048,
   kernel void window(global uint *out, global const uint *in, int n) {
      int x = get_global_id(0), y = get_global_id(1);
      out[(y - 24) * 2000 + x - 24] = ~in[y * n + x];
   })

KERNEL(blur, BITS, (2048, 2048), (32, 8), 2048,
   kernel void blur(global uint *out, global const uint *in, int n) {
      int x = get_global_id(0), y = get_global_id(1);
      uint sum = 0;
      for (int d = -4; d <= 4; d++)
         sum += in[y * n + clamp(x + d, 0, n - 1)] >> 4;
      out[y * n + x] = sum;
   })

KERNEL(convolve, BITS, (512, 512), (0, 0), 2048,
   kernel void convolve(global uint *out, global const uint *in, int n) {
      int x = get_global_id(0), y = get_global_id(1), r = n / 512;
      uint sum = 0, tap = 0;
      for (int dy = -r; dy <= r; dy++)
         for (int dx = -r; dx <= r; dx++)
            sum += in[(y + r + dy) * n + x + r + dx] * in[tap++];
      out[y * 512 + x] = sum;
   })

KERNEL(transpose, BITS, (2048, 2048), (16, 16), 2048,
   kernel void transpose(global uint *out, global const uint *in, int n) {
      int x = get_global_id(0), y = get_global_id(1);
      out[y * n + x] = in[x * n + y];
   })

KERNEL(columns, BITS, (1 << 15, 1), (256, 1), 2048,
   kernel void columns(global uint *out, global const uint *in, int n) {
      uint sum = 0;
      for (size_t i = get_global_id(0); i < n * n; i += get_global_size(0))
         sum += in[i];
      out[get_global_id(0)] = sum;
   })

KERNEL(collatz, BITS, (1 << 18, 1), (0, 0), 0,
   kernel void collatz(global uint *out, global const uint *in, int n) {
      uint steps = 0;
      for (uint x = in[get_global_id(0)] % 65536 + 1; x != 1; steps++)
         x = x & 1 ? 3 * x + 1 : x / 2;
      out[get_global_id(0)] = steps;
   })

KERNEL(sparse, BITS, (1 << 18, 1), (0, 0), 0,
   kernel void sparse(global uint *out, global const uint *in, int n) {
      uint row = get_global_id(0), end = row * 16 + in[row] % 16, sum = 0;
      for (uint i = row * 16; i < end; i++)
         sum += in[i] * in[in[i] % 65536];
      out[row] = sum;
   })

KERNEL(histogram, BITS, (1 << 18, 1), (256, 1), 0,
   kernel void histogram(global uint *out, global const uchar *in, int n) {
      local uint bins[256];
      uint id = get_local_id(0);
      bins[id] = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      for (uint i = 0; i < 64; i++)
         atomic_inc(&bins[in[get_group_id(0) * 16384 + i * 256 + id]]);
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_id(0)] = bins[id];
   })

KERNEL(scan, BITS, (1 << 20, 1), (128, 1), 0,
   kernel void scan(global uint *out, global const uint *in, int n) {
      local uint sums[128];
      uint id = get_local_id(0), sum = in[get_global_id(0)];
      for (uint d = 1; d < get_local_size(0); d *= 2) {
         sums[id] = sum;
         barrier(CLK_LOCAL_MEM_FENCE);
         if (id >= d)
            sum += sums[id - d];
         barrier(CLK_LOCAL_MEM_FENCE);
      }
      out[get_global_id(0)] = sum;
   })

KERNEL(particles, FLOATS, (1 << 19, 1), (0, 0), 0,
   typedef struct { float position[3], velocity[3], force[3], mass, charge, age; } particle;
   kernel void particles(global particle *out, global const particle *in, int n) {
      particle p = in[get_global_id(0)];
      for (int axis = 0; axis < 3; axis++) {
         p.velocity[axis] += 0.01f * p.force[axis] * p.mass;
         p.position[axis] += 0.01f * p.velocity[axis];
      }
      out[get_global_id(0)] = p;
   })

KERNEL(records, INTEGERS, (1 << 18, 1), (64, 1), 0,
   typedef struct { uint key, fields[31]; } record;
   kernel void records(global record *out, global const record *in, int n) {
      out[get_global_id(0)] = in[get_global_id(0) ^ 64];
   })

KERNEL(row_sums, FLOATS, (4096, 1), (64, 1), 1024,
   kernel void row_sums(global float *out, global const float *in, int n) {
      int row = get_global_id(0);
      float sum = 0;
      for (int i = 0; i < n; i++)
         sum += in[(row + 1) * n + i] * in[i];
      out[row] = sum;
   })

KERNEL(median, FLOATS, (1 << 17, 1), (0, 0), 15,
   kernel void median(global float *out, global const float *in, int n) {
      float sorted[32];
      for (int i = 0; i < n; i++) {
         float value = in[get_global_id(0) + i];
         int j = i;
         for (; j > 0 && sorted[j - 1] > value; j--)
            sorted[j] = sorted[j - 1];
         sorted[j] = value;
      }
      out[get_global_id(0)] = sorted[n / 2];
   })

KERNEL(recurrence, FLOATS, (1 << 15, 1), (64, 1), 24,
   kernel void recurrence(global float *out, global const float *in, int n) {
      float points[64];
      float t = in[get_global_id(0)];
      for (int i = 0; i < n; i++)
         points[i] = in[i * 32768 + get_global_id(0)];
      for (int last = n - 1; last > 0; last--)
         for (int i = 0; i < last; i++)
            points[i] += t * (points[i + 1] - points[i]);
      out[get_global_id(0)] = points[0];
   })

KERNEL(mandelbrot, INTEGERS, (512, 512), (0, 0), 200,
   kernel void mandelbrot(global int *out, global const float *in, int n) {
      int cx = (int)get_global_id(0) * 24 - 8192, cy = (int)get_global_id(1) * 24 - 6144;
      int x = 0, y = 0, steps = 0;
      while (steps < n && x * x + y * y < 4 << 24) {
         int next = ((x * x - y * y) >> 12) + cx;
         y = (x * y >> 11) + cy;
         x = next;
         steps++;
      }
      out[get_global_id(1) * 512 + get_global_id(0)] = steps;
   })

KERNEL(search, INTEGERS, (1 << 19, 1), (0, 0), 50000,
   kernel void search(global int *out, global const float *in, int n) {
      float key = in[get_global_id(0)] * n;
      int low = 0, high = n;
      while (low < high) {
         int middle = (low + high) / 2;
         if (in[middle] + middle < key)
            low = middle + 1;
         else
            high = middle;
      }
      out[get_global_id(0)] = low;
   })

KERNEL(tile_transpose, FLOATS, (2048, 2048), (16, 16), 2048,
   kernel void tile_transpose(global float *out, global const float *in, int n) {
      local float tile[16][17];
      int x = get_local_id(0), y = get_local_id(1);
      tile[y][x] = in[get_global_id(1) * n + get_global_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] = tile[x][y];
   })

KERNEL(narrow_tiles, FLOATS, (1024, 1024), (8, 8), 1024,
   kernel void narrow_tiles(global float *out, global const float *in, int n) {
      local float tile[12][12];
      int x = get_local_id(0), y = get_local_id(1);
      int left = get_group_id(0) * 8, top = get_group_id(1) * 8;
      for (int row = y; row < 12; row += 8)
         for (int column = x; column < 12; column += 8)
            tile[row][column] = in[(top + row) * (n + 4) + left + column];
      barrier(CLK_LOCAL_MEM_FENCE);
      float sum = 0;
      for (int row = 0; row < 5; row++)
         for (int column = 0; column < 5; column++)
            sum += tile[y + row][x + column] * in[row * 5 + column];
      out[(top + y) * n + left + x] = sum;
   })

KERNEL(bitonic, FLOATS, (1 << 18, 1), (128, 1), 256,
   kernel void bitonic(global float *out, global const float *in, int n) {
      local float keys[256];
      int id = get_local_id(0), start = get_group_id(0) * n;
      keys[id] = in[start + id];
      keys[id + 128] = in[start + id + 128];
      for (int size = 2; size <= n; size *= 2) {
         for (int stride = size / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int i = 2 * id - (id & (stride - 1));
            float a = keys[i], b = keys[i + stride];
            if ((a > b) == !(i & size)) {
               keys[i] = b;
               keys[i + stride] = a;
            }
         }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      out[start + id] = keys[id];
      out[start + id + 128] = keys[id + 128];
   })

KERNEL(vector_gemm, FLOATS, (128, 128), (16, 4), 128,
   kernel void vector_gemm(global float4 *out, global const float4 *in, int n) {
      int x = get_global_id(0), y = get_global_id(1) * 4;
      float4 sums[4] = {0};
      for (int k = 0; k < n; k++) {
         for (int row = 0; row < 4; row++) {
            float4 a = in[(y + row) * n + k];
            for (int i = 0; i < 4; i++)
               sums[row] += a[i] * in[(4 * (n + k) + i) * n + x];
         }
      }
      for (int row = 0; row < 4; row++)
         out[(y + row) * n + x] = sums[row];
   })

KERNEL(tiled_gemm, FLOATS, (128, 128), (16, 16), 512,
   kernel void tiled_gemm(global float *out, global const float *in, int n) {
      local float a[16][64], b[16][64];
      int x = get_local_id(0), y = get_local_id(1);
      int left = get_group_id(0) * 64, top = get_group_id(1) * 64;
      float sums[4][4] = {0};
      for (int start = 0; start < n; start += 16) {
         for (int i = 0; i < 4; i++) {
            a[y][x + 16 * i] = in[(start + y) * n + top + x + 16 * i];
            b[y][x + 16 * i] = in[(n + start + y) * n + left + x + 16 * i];
         }
         barrier(CLK_LOCAL_MEM_FENCE);
         for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
               for (int j = 0; j < 4; j++)
                  sums[i][j] += a[k][y + 16 * i] * b[k][x + 16 * j];
         barrier(CLK_LOCAL_MEM_FENCE);
      }
      for (int i = 0; i < 4; i++)
         for (int j = 0; j < 4; j++)
            out[(top + y + 16 * i) * n + left + x + 16 * j] = sums[i][j];
   })

KERNEL(double_fma, DOUBLES, (1 << 17, 1), (0, 0), 256,
   kernel void double_fma(global double *out, global const float *in, int n) {
      double x = in[get_global_id(0)], even = 0, odd = 0;
      for (int i = 0; i < n; i += 2) {
         even = fma(even, x, (double)in[i]);
         odd = fma(odd, x, (double)in[i + 1]);
      }
      out[get_global_id(0)] = even + odd;
   })

KERNEL(log_sum_exp, DOUBLES, (1 << 18, 1), (0, 0), 4,
   kernel void log_sum_exp(global double *out, global const float *in, int n) {
      double sum = 0;
      for (int i = 0; i < n; i++)
         sum += exp(10.0 * in[i * 262144 + get_global_id(0)]);
      out[get_global_id(0)] = log(sum);
   })

KERNEL(options, FLOATS, (1 << 20, 1), (0, 0), 1 << 20,
   kernel void options(global float *out, global const float *in, int n) {
      int i = get_global_id(0);
      float spot = 10 + 20 * in[i], strike = 10 + 20 * in[n + i], years = 0.25f + in[2 * n + i];
      float spread = 0.3f * sqrt(years), d = (log(spot / strike) + 0.065f * years) / spread;
      out[i] = 0.5f * spot * erfc(-0.70710678f * d) -
               0.5f * strike * exp(-0.02f * years) * erfc(-0.70710678f * (d - spread));
   })

KERNEL(tone_curve, FLOATS, (1 << 19, 1), (0, 0), 0,
   kernel void tone_curve(global float4 *out, global const float4 *in, int n) {
      float4 pixel = in[get_global_id(0)];
      for (int i = 0; i < 3; i++)
         pixel[i] = pixel[i] < 0.0031308f ? 12.92f * pixel[i]
                                          : 1.055f * pow(pixel[i], 1 / 2.4f) - 0.055f;
      out[get_global_id(0)] = pixel;
   })

KERNEL(butterflies, FLOATS, (1 << 20, 1), (256, 1), 1024,
   kernel void butterflies(global float *out, global const float *in, int n) {
      int i = get_global_id(0), k = i & (n - 1), to = 2 * (2 * i - k), other = 2 * (i + (1 << 20));
      float angle = -3.14159265f * k / n, c = cos(angle), s = sin(angle);
      float re = in[other] * c - in[other + 1] * s, im = in[other] * s + in[other + 1] * c;
      out[to] = in[2 * i] + re;
      out[to + 1] = in[2 * i + 1] + im;
      out[to + 2 * n] = in[2 * i] - re;
      out[to + 2 * n + 1] = in[2 * i + 1] - im;
   })

KERNEL(neighbours, FLOATS, (1 << 15, 1), (64, 1), 64,
   kernel void neighbours(global float4 *out, global const float4 *in, int n) {
      global const uint *list = (global const uint *)(in + 32768);
      float4 own = in[get_global_id(0)], force = {0, 0, 0, 0};
      for (int i = 0; i < n; i++) {
         float4 d = own - in[list[i * 32768 + get_global_id(0)] >> 4 & 32767];
         float squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
         if (squared < 0.5f) {
            float inverse = rsqrt(squared + 0.5f);
            force += d * ((0.5f - squared) * inverse * inverse * inverse);
         }
      }
      out[get_global_id(0)] = force;
   })

KERNEL(nearest, FLOATS, (1 << 17, 1), (0, 0), 32,
   kernel void nearest(global float *out, global const float *in, int n) {
      float best = 1e9f;
      for (int centre = 0; centre < n; centre++) {
         float distance = 0;
         for (int axis = 0; axis < n / 4; axis++) {
            float d = in[(axis + 1) * 131072 + get_global_id(0)] - in[centre * n + axis];
            distance += d * d;
         }
         best = fmin(best, distance);
      }
      out[get_global_id(0)] = best;
   })

KERNEL(random_64, INTEGERS, (1 << 18, 1), (0, 0), 32,
   kernel void random_64(global ulong *out, global const ulong *in, int n) {
      ulong state = in[get_global_id(0)], sum = 0;
      for (int i = 0; i < n; i++) {
         ulong z = state += 0x9e3779b97f4a7c15;
         z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
         z = (z ^ z >> 27) * 0x94d049bb133111eb;
         sum += z ^ z >> 31;
      }
      out[get_global_id(0)] = sum;
   })

KERNEL(hash_rounds, INTEGERS, (1 << 18, 1), (64, 1), 0,
   kernel void hash_rounds(global uint *out, global const uint *in, int n) {
      uint w[16], a = 0x67452301, b = 0xefcdab89, c = 0x98badcfe, d = 0x10325476, e = 0xc3d2e1f0;
      for (int i = 0; i < 16; i++)
         w[i] = in[i] ^ get_global_id(0);
      for (int i = 0; i < 80; i++) {
         if (i >= 16)
            w[i & 15] = rotate(w[(i - 3) & 15] ^ w[(i - 8) & 15] ^ w[(i - 14) & 15] ^ w[i & 15], 1u);
         uint next = rotate(a, 5u) + (i < 20 ? (b & c) | (~b & d) : b ^ c ^ d) + e + w[i & 15];
         e = d;
         d = c;
         c = rotate(b, 30u);
         b = a;
         a = next + 0x5a827999;
      }
      out[get_global_id(0)] = a;
   })

KERNEL(unravel, FLOATS, (1 << 21, 1), (0, 0), 120,
   kernel void unravel(global float *out, global const float *in, int n) {
      int i = get_global_id(0), x = i % n, y = i / n % n, z = i / (n * n);
      out[i] = in[(z * (n + 2) + y + 1) * (n + 2) + x + 1];
   })

KERNEL(prime_range, FLOATS, (2000003, 1), (0, 0), 0,
   kernel void prime_range(global float *out, global const float *in, int n) {
      float x = in[get_global_id(0)];
      out[get_global_id(0)] = x * x * (3 - 2 * x);
   })
