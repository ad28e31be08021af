// Each source here has a kernel `test` that checks rules of C++ on itself. `one` is 1, unknown to the
// compiler. It marks `passed[line]` with 1 for a check that held in every thread, and with more if not.
#define TEST __global__ void test(int* passed, int one)
#define CHECK(...) atomicMax(&passed[__LINE__], (__VA_ARGS__) ? 1 : 2)
