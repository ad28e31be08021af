// Loads the library, uses and misuses it, and unloads it, over and over.
#include <assert.h>
#include <dlfcn.h>
#include <gpu.h>
#include <stdio.h>
#include <string.h>

#define CALL(name, ...) ((__typeof__(&name))dlsym(library, #name))(__VA_ARGS__)
#define FAILS(status, cause, call) assert((call) == (status) && strstr(CALL(gpu_last_error, ), cause))

static void use(void* library, int round) {
    gpu_device* device;
    gpu_module* module;
    gpu_kernel* kernel;
    gpu_buffer* total;
    FAILS(GPU_STATUS_INVALID_ARGUMENT, "abacus", CALL(gpu_open, "abacus", 0, &device));
    FAILS(GPU_STATUS_INVALID_ARGUMENT, "`device` is null", CALL(gpu_device_sync, device));
    FAILS(GPU_STATUS_UNAVAILABLE, "device 9", CALL(gpu_open, "cpu", 9, &device));
    assert(CALL(gpu_open, "cpu", 0, &device) == GPU_STATUS_OK);

    const char* source = "__device__ int total;\n__global__ void add(int* x) { atomicAdd(x, STEP); total = 1; }";
    const char *entries[] = {"add", NULL}, *options[] = {"-DSTEP=2", NULL};
    FAILS(GPU_STATUS_COMPILE_ERROR, ":2", CALL(gpu_module_compile, device, source, entries, NULL, &module));
    assert(CALL(gpu_module_compile, device, source, entries, options, &module) == GPU_STATUS_OK);
    assert(CALL(gpu_module_kernel, module, "add", &kernel) == GPU_STATUS_OK);
    assert(CALL(gpu_module_variable, module, "total", &total) == GPU_STATUS_OK && CALL(gpu_buffer_size, total) == 4);
    CALL(gpu_buffer_free, total);
    CALL(gpu_module_free, module);

    uint64_t address = 0;
    void* args[] = {&address};
    const gpu_dim3 grid = {1000 + round, 1, 1}, block = {256, 1, 1};
    assert(CALL(gpu_kernel_launch, kernel, grid, block, 0, NULL, args) == GPU_STATUS_OK);
    FAILS(GPU_STATUS_KERNEL_FAULT, "null", CALL(gpu_device_sync, device));

    int sum;
    gpu_stream* stream;
    assert(CALL(gpu_stream_create, device, &stream) == GPU_STATUS_OK);
    assert(CALL(gpu_buffer_create, device, sizeof sum, &total) == GPU_STATUS_OK);
    assert(CALL(gpu_buffer_address, total, &address) == GPU_STATUS_OK);
    assert(CALL(gpu_kernel_launch, kernel, grid, block, 0, stream, args) == GPU_STATUS_OK);
    FAILS(GPU_STATUS_INVALID_ARGUMENT, "outside", CALL(gpu_buffer_read, total, 1, &sum, sizeof sum));
    CALL(gpu_device_free, device);
    assert(CALL(gpu_buffer_read, total, 0, &sum, sizeof sum) == GPU_STATUS_OK && sum == 512 * (1000 + round));
    CALL(gpu_stream_free, stream);
    CALL(gpu_kernel_free, kernel);
    CALL(gpu_buffer_free, total);
    CALL(gpu_buffer_free, NULL);
}

int main(int count, char** arguments) {
    assert(count == 2);
    for (int round = 0; round < 20; ++round) {
        void* library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
        assert(library);
        use(library, round);
        assert(dlclose(library) == 0);
    }
    puts("reloaded");
}
