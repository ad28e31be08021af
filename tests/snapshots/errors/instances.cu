template <class T> __device__ T length(T v) { return v.x + v.z; }
template <class T, int N> __device__ void measure(T* all) { length(all[N]); }

__global__ void kernel(float2* points) {
    measure<float2, 3>(points);
}
