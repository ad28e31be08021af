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
