#include <iostream>
#include <string>
#include <vector>
#include <cublas_v2.h>
#include "logging/absent.h"
using namespace std;
using std::vector;

DECLARE_FLAGS(verbose, "from the absent header")
static const std::string scale = "a host constant that shares a name with a local";
typedef cudaStream_t stream;
int total = 0;
float clip(const vector<float>& values) { return values.at(0); }

template <class T> class View {
    T* data;
    int count;

public:
    explicit View(vector<T>& host) : data(host.data()), count{int(host.size())} { cout << "made }" << endl; }
    __device__ View(T* data, int count) : data{data}, count(count) {}
    void print(ostream& out) const { out << string(count, '#'); }
    __device__ T& operator[](int index) const { return data[index % count]; }
    __device__ T lane_by_ptx() const { T lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); return lane; }
    __device__ int size() const;
};
template <class T> __device__ int View<T>::size() const { return count; }
ostream& operator<<(ostream& out, const View<int>& view) { view.print(out); return out; }

__device__ float clip(float value) { return fminf(value, 100.0f); }
__device__ float clip(half value) { return clip(__half2float(value)); }
__global__ void unrelated(cudaTextureObject_t texture, float* out) { *out = tex1Dfetch<float>(texture, 0); }
extern __shared__ float pool[];
extern __shared__ float pool[];
constexpr int twice(int x) { return 2 * x; }

__global__ void tangled(const float* x, float* y, int n) {
    const View<const float> view(x, n);
    const float scale = twice(2), total = view.size();
    const int stream = threadIdx.x;
    auto stage = [](int at, float value) { pool[at] = value; };
    stage(stream, clip(view[stream + 3] * scale));
    __syncthreads();
    y[stream] = pool[blockDim.x - 1 - stream] + total + clip(half(1.5f));
}

int main() {
    vector<int> host(4);
    cout << View<int>(host) << R"(an unbalanced ( { in a raw string)";
    tangled<<<dim3(1), dim3(40), 160>>>(nullptr, nullptr, 0);
}
