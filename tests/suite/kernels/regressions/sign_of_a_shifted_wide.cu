// 7 1 1
// Through Vulkan on an H100, thread 0 missed the branch on `x7`, where its shifted `w` is negative.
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
{ const auto got = from_lane(0xffffffffu, 4294967295u, ((unsigned)(t))); a = got; }
{ unsigned x5; bool x6 = false;
for (unsigned x4 = (31u | 0u) % 4; x4 < ((unsigned)(t)) % 6; ++x4) {
if (x6) list[2] += x5;
if ((((real)(q.y)) >= ((real)(g)))) x5 = ((unsigned)(threadIdx.x)), x6 = true;
b++;
}
if (x6) a ^= x5;
}
{ const unsigned x7 = __ballot_sync(0xffffffffu, (i64((((u64)(w)) << 13u)) < i64(4294967296ull)));
if (x7 >> lane() & 1) {
p = list + ((unsigned)(list[2])) % 3;
for (unsigned x8 = 0; x8 < ((unsigned)(n)) % 4; ++x8) {
b = __umulhi((((unsigned)(t)) + 0u), in[t + 4u]);
if ((x8 + ((unsigned)(blockIdx.x))) % 3 == 0) break;
}
}
}
if ((!(((real)(q.y)) < ((real)(g))))) {
for (unsigned x9 = 0; x9 < (3u % (0u + 1)) % 6; ++x9) {
atomicAdd(&sums[((unsigned)(b)) & 3], (((unsigned)(t)) >> 31u));
{
{
a = a * 31 + (unsigned(((int)(c))) * 2u);
}
if ((t / 32 == (11u % (1u + 1)) % 2)) goto x10;
{
v.y++;
unsigned x11[3]; for (int j = 0; j < 3; ++j) x11[j] = j == 1 ? ((unsigned)(own[((unsigned)(v.y)) & 3])) : unsigned(j);
}
x10:;
}
if ((real(i64(((u64)(w))) % 64) == ((real)(g)))) break;
}
w = quotient((((u64)(w)) << 5u), u64(i64(((int)(c))) * ((int)(c))));
for (unsigned x12 = 0; x12 < (((unsigned)(a)) & 5u) % 6; ++x12) {
w += (u64(i64(((real)(g)))) * u64(i64(((int)(c))) * ((int)(c))));
g = real(tame(__fadd_rn(__fmul_rn(float(((((unsigned)(n)) % 3 == 0) ? ((real)(g)) : ((real)(q.y)))), 0.7f), 0.3f)));
}
}
own[4] = a, own[5] = b + 3u * c, own[6] = unsigned(w) + 3 * unsigned(w >> 32), own[7] = int(16 * g) + 4096 * int(16 * q.y) + int(16 * q.x);
own[8] = v.x + 3 * v.y + 5 * v.z + 7 * v.w, own[9] = list[0] + 3 * list[1] + 5 * list[2] + 7 * list[3] + 9 * list[4] + 11 * list[5];
own[10] = rows[t][0] + 3 * rows[t][1] + 5 * rows[t][2] + 7 * rows[t][3];
own[11] = record.low + 32u * record.middle + 77u * record.high + 5u * record.half + 3 * record.words[0] + record.words[1];
}
