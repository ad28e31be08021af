#define LOAD(i) (table[i])

__global__ void kernel(float* out) {
	out[0] = /* größe */ 1 + LOAD(3);
}
