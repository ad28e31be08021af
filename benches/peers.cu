// Times CUB, cuSPARSE and cuBLAS on the problems of `gpu bench`, in the same way: the median wall time of a call and a wait.
//   nvcc -O3 -std=c++17 -arch=native benches/peers.cu -lcublas -lcusparse -o peers && ./peers
#include <cublas_v2.h>
#include <cusparse.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cub/cub.cuh>
#include <vector>

template <class Status> void require(Status status) {
    if (int(status) == 0) return;
    fprintf(stderr, "a call failed with status %d\n", int(status));
    exit(1);
}

unsigned noise(size_t index) {
    uint64_t z = (index + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    return (z ^ z >> 27) * 0x94d049bb133111eb >> 32;
}

std::vector<float> fractions(size_t count) {
    std::vector<float> values(count);
    for (size_t index = 0; index < count; ++index) values[index] = (noise(index) >> 8) / 8388608.0f - 1;
    return values;
}

template <class T> T* allocate(size_t count) {
    T* buffer;
    require(cudaMalloc(&buffer, count * sizeof(T)));
    return buffer;
}

template <class T> T* upload(const std::vector<T>& values) {
    T* buffer = allocate<T>(values.size());
    require(cudaMemcpy(buffer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return buffer;
}

template <class Call> void report(const char* name, Call call) {
    double times[22];
    for (double& time : times) {
        const auto start = std::chrono::steady_clock::now();
        require(call());
        require(cudaDeviceSynchronize());
        time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    }
    std::sort(times + 1, times + 22);
    printf("%-56s %9.4f ms\n", name, times[11]);
}

void primitives() {
    const int count = 1 << 28;
    std::vector<unsigned> drawn(count);
    for (int index = 0; index < count; ++index) drawn[index] = noise(index);
    unsigned *keys = upload(drawn), *out = allocate<unsigned>(count);
    float *values = upload(fractions(count)), *results = allocate<float>(2);
    size_t bytes = size_t(3) << 30;
    void* scratch = allocate<char>(bytes);
    report("reduce  CUB Sum", [&] { return cub::DeviceReduce::Sum(scratch, bytes, values, results, count); });
    report("reduce  CUB Min and Max", [&] {
        require(cub::DeviceReduce::Min(scratch, bytes, values, results, count));
        return cub::DeviceReduce::Max(scratch, bytes, values, results + 1, count);
    });
    report("scan    CUB ExclusiveSum", [&] { return cub::DeviceScan::ExclusiveSum(scratch, bytes, keys, out, count); });
    report("sort    CUB SortKeys", [&] { return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, out, count); });
}

// cuSPARSE gets to study the matrix first, as `Csr::new` does.
void multiply(const char* name, const std::vector<int>& offsets, const std::vector<int>& columns, const std::vector<float>& values) {
    const int side = offsets.size() - 1;
    const float one = 1, zero = 0;
    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    require(cusparseCreate(&handle));
    require(cusparseCreateCsr(&matrix, side, side, values.size(), upload(offsets), upload(columns), upload(values), CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    require(cusparseCreateDnVec(&x, side, upload(fractions(side)), CUDA_R_32F));
    require(cusparseCreateDnVec(&y, side, allocate<float>(side), CUDA_R_32F));
    const auto call = [&](auto function, auto last) {
        return function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, last);
    };
    size_t bytes;
    require(call(cusparseSpMV_bufferSize, &bytes));
    void* scratch = allocate<char>(bytes + 1);
    require(call(cusparseSpMV_preprocess, scratch));
    char title[80];
    snprintf(title, sizeof title, "spmv    cuSPARSE, %s, %zu entries", name, values.size());
    report(title, [&] { return call(cusparseSpMV, scratch); });
}

void poisson(int side) {
    std::vector<int> offsets = {0}, columns;
    std::vector<float> values;
    for (int point = 0; point < side * side; ++point) {
        const int y = point / side, x = point % side;
        for (int other : {y > 0 ? point - side : -1, x > 0 ? point - 1 : -1, point, x + 1 < side ? point + 1 : -1, y + 1 < side ? point + side : -1}) {
            if (other >= 0) columns.push_back(other), values.push_back(other == point ? 4 : -1);
        }
        offsets.push_back(columns.size());
    }
    multiply("Poisson", offsets, columns, values);
}

void power_law(int side) {
    std::vector<int> offsets = {0};
    for (int row = 0; row < side; ++row) offsets.push_back(offsets.back() + std::min<uint64_t>((1ull << 32) / (noise(row) + 1ull), side / 4));
    std::vector<int> columns(offsets.back());
    for (size_t at = 0; at < columns.size(); ++at) columns[at] = noise(at + side) % side;
    multiply("power law", offsets, columns, fractions(columns.size()));
}

void dense(int side) {
    const float one = 1, zero = 0, *a = upload(fractions(2 * side * side)), *b = a + side * side;
    float* c = allocate<float>(side * side);
    cublasHandle_t handle;
    require(cublasCreate(&handle));
    report("gemm    cuBLAS Sgemm, with no TF32", [&] {
        return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, b, side, a, side, &zero, c, side);
    });
}

int main() {
    primitives();
    poisson(4096);
    power_law(1 << 22);
    dense(4096);
}
