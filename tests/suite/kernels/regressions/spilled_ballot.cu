// 64 1 1
// With AVX-512, g++ spilled the first ballot as 16 bits and read it back as 32. The rest takes up its registers.
typedef float real;
__shared__ unsigned board[128], rows[128][4], tally;
struct Pair { real x, y; };
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
const unsigned t = rank(), id = blockIdx.x * threads() + t;
unsigned a = in[id % 256], b = in[t] >> 28, list[6] = {a, 1, t, b, n, 7};
int c = int(in[t + 1]) >> 20;
u64 w = u64(in[t + 2]) << 29 ^ a;
real g = real(c % 1024) / 16;
uint4 v = make_uint4(a, b, t, n);
Pair q = {g, 1};
Record record = {};
unsigned *const own = out + 12 * id, *p = list;
board[t] = a;
for (int j = 0; j < 4; ++j) rows[t][j] = b + j;
if (t == 0) tally = 0;
__syncthreads();
{ const unsigned x1 = __ballot_sync(0xffffffffu, (t < 8u));
if (x1 >> lane() & 1) {
{ const unsigned x2 = __ballot_sync(x1, (t < ((unsigned)(n))));
if (x2 >> lane() & 1) {
w += 1311768467463790321ull;
}
}
}
}
p = list + ((unsigned)(a)) % 3;
{ unsigned x8; bool x9 = false;
#pragma unroll 1
for (unsigned x6 = 0; x6 < in[t + 3u] % 6; ++x6) {
if (x9) v.z += x8;
if (false) x8 = 3u, x9 = true;
if ((true || true)) {
record.low += 31u;
}
switch ((((unsigned)(own[1u & 3])) >> 7u) % 5) {
case 3: {
a = ((unsigned)(record.words[((unsigned)(p[2147483648u & 3])) & 1]));
} 
default: {
} break;
case 1: {
{ Record copy = record; copy.words[(__funnelshift_l(32768u, ((unsigned)(record.words[((unsigned)(list[2])) & 1])), ((unsigned)(threadIdx.x))) / (7u + 1)) & 1] ^= 4294967295u; if ((t < 1u)) record = copy; }
} 
}
}
if (x9) a ^= x8;
}
own[4] = a, own[5] = b + 3u * c, own[6] = unsigned(w) + 3 * unsigned(w >> 32), own[7] = int(16 * g) + 4096 * int(16 * q.y) + int(16 * q.x);
own[8] = v.x + 3 * v.y + 5 * v.z + 7 * v.w, own[9] = list[0] + 3 * list[1] + 5 * list[2] + 7 * list[3] + 9 * list[4] + 11 * list[5];
own[10] = rows[t][0] + 3 * rows[t][1] + 5 * rows[t][2] + 7 * rows[t][3];
own[11] = record.low + 32u * record.middle + 77u * record.high + 5u * record.half + 3 * record.words[0] + record.words[1];
}
