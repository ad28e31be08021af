// The gpu compute runtime. docs/c.md is its manual.

#ifndef GPU_H
#define GPU_H

// cbindgen writes this file from crates/gpu-c/src.

#include <stddef.h>
#include <stdint.h>

// How a call ended. After any but `GPU_STATUS_OK`, `gpu_last_error` says what was wrong.
typedef enum gpu_status {
    // It succeeded.
    GPU_STATUS_OK = 0,
    // An argument is null, malformed or out of range.
    GPU_STATUS_INVALID_ARGUMENT = 1,
    // A backend or a device is not there.
    GPU_STATUS_UNAVAILABLE = 2,
    // A source does not compile, or lacks a kernel.
    GPU_STATUS_COMPILE_ERROR = 3,
    // A device cannot supply an allocation.
    GPU_STATUS_OUT_OF_MEMORY = 4,
    // A kernel failed while it ran, or the checker found a bug in it.
    GPU_STATUS_KERNEL_FAULT = 5,
    // A model is malformed, needs what is not supported, or cannot take its inputs' values.
    GPU_STATUS_MODEL_ERROR = 6,
    // A file, the driver, the compiler or the operating system failed.
    GPU_STATUS_SYSTEM_ERROR = 7,
    // The library has a bug.
    GPU_STATUS_INTERNAL_ERROR = 8,
} gpu_status;

// Bytes in a device's memory.
typedef struct gpu_buffer gpu_buffer;

// An open device.
typedef struct gpu_device gpu_device;

// A kernel that is ready to launch.
typedef struct gpu_kernel gpu_kernel;

// Kernels that were compiled together, and the variables that they share.
typedef struct gpu_module gpu_module;

// The results of one run, which stay on the device until they are read.
typedef struct gpu_outputs gpu_outputs;

// A model on a device.
typedef struct gpu_session gpu_session;

// A sequence of work on a device.
typedef struct gpu_stream gpu_stream;

// Texels that a kernel reads through a `cudaTextureObject_t`, or reads and writes through a `cudaSurfaceObject_t`.
typedef struct gpu_texture gpu_texture;

// The sizes of a grid or a block. None is left out: an unused one is 1.
typedef struct gpu_dim3 {
    uint32_t x;
    uint32_t y;
    uint32_t z;
} gpu_dim3;

// A named array. Its elements are on the host in row-major order, or else it stands for an output of an earlier run.
typedef struct gpu_tensor {
    // The model's name for it.
    const char *name;
    // numpy's name for the type of its elements, such as "float32" or "int64".
    const char *dtype;
    // The number of its axes.
    size_t rank;
    // The size of each.
    const size_t *shape;
    // Its elements.
    const void *data;
    // Unless this is null, the tensor is the one with `index` among these, and needs no other field but its name.
    const struct gpu_outputs *earlier;
    // See `earlier`.
    size_t index;
} gpu_tensor;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of this thread's last failed call. It is valid until another of its calls fails.
const char *gpu_last_error(void);

// Compiles some kernels of a source in CUDA C++, which is trusted like any native code. The result is cached.
//
// `entries` are names such as "saxpy" or "reduce<float, 256>". `options` are NVRTC's, such as "-DTILE=32", and may be
// null. Each list ends with a null pointer.
enum gpu_status gpu_module_compile(const struct gpu_device *device,
                                   const char *source,
                                   const char *const *entries,
                                   const char *const *options,
                                   struct gpu_module **out);

// One of the kernels that a module was compiled for.
enum gpu_status gpu_module_kernel(const struct gpu_module *module, const char *name, struct gpu_kernel **out);

// A view of a `__device__` or `__constant__` variable.
enum gpu_status gpu_module_variable(const struct gpu_module *module, const char *name, struct gpu_buffer **out);

// Frees a handle. The module's kernels and variables stay usable.
void gpu_module_free(struct gpu_module *module);

// Queues a kernel on a stream, or on the default one if that is null. A fault is reported by the next wait.
//
// `args` is what `cuLaunchKernel` takes: a pointer to each argument. Nothing but the shape is checked.
enum gpu_status gpu_kernel_launch(const struct gpu_kernel *kernel,
                                  struct gpu_dim3 grid,
                                  struct gpu_dim3 block,
                                  uint32_t shared_bytes,
                                  const struct gpu_stream *stream,
                                  void **args);

// Frees a kernel. Its launches still run.
void gpu_kernel_free(struct gpu_kernel *kernel);

// Opens a device of the backend "cuda", "cpu", "wgsl" or "check".
//
// A null backend is the one that GPU_BACKEND names, or else CUDA if that can compile, or else the CPU.
enum gpu_status gpu_open(const char *backend, size_t ordinal, struct gpu_device **out);

// Frees a handle. The device closes once all that was made from it has been freed too.
void gpu_device_free(struct gpu_device *device);

// The name of a device's backend. It is valid as long as the handle.
const char *gpu_device_backend(const struct gpu_device *device);

// A device's own name. It is valid as long as the handle.
const char *gpu_device_name(const struct gpu_device *device);

// Waits for the work of every stream, and reports a kernel's fault.
enum gpu_status gpu_device_sync(const struct gpu_device *device);

// Makes a stream.
enum gpu_status gpu_stream_create(const struct gpu_device *device, struct gpu_stream **out);

// Makes a stream of a `CUstream` of the device's primary context, which has to outlive it.
enum gpu_status gpu_stream_borrow(const struct gpu_device *device, void *cu_stream, struct gpu_stream **out);

// Waits for a stream's work, and reports a kernel's fault.
enum gpu_status gpu_stream_sync(const struct gpu_stream *stream);

// Frees a stream. Its work still runs.
void gpu_stream_free(struct gpu_stream *stream);

// Allocates bytes that are all zero, and aligned to 256.
enum gpu_status gpu_buffer_create(const struct gpu_device *device, size_t bytes, struct gpu_buffer **out);

// A buffer's size in bytes.
size_t gpu_buffer_size(const struct gpu_buffer *buffer);

// The address that kernels see, which is the argument for a pointer. An offset in bytes may be added to it.
enum gpu_status gpu_buffer_address(const struct gpu_buffer *buffer, uint64_t *out);

// Copies from the host, after the work on the buffer.
enum gpu_status gpu_buffer_write(const struct gpu_buffer *buffer, size_t offset, const void *data, size_t bytes);

// Waits for the work on the buffer, and copies to the host. It reports a kernel's fault.
enum gpu_status gpu_buffer_read(const struct gpu_buffer *buffer, size_t offset, void *data, size_t bytes);

// Frees a buffer, once the work that has been queued is done.
void gpu_buffer_free(struct gpu_buffer *buffer);

// Loads the model in a file, which must not be written to while the session lives.
enum gpu_status gpu_session_open(const struct gpu_device *device, const char *path, struct gpu_session **out);

// The name of an input that every run needs, or null past the last. It is valid as long as the session.
const char *gpu_session_input_name(const struct gpu_session *session, size_t index);

// The name of an output, or null past the last. It is valid as long as the session.
const char *gpu_session_output_name(const struct gpu_session *session, size_t index);

// Runs the model. The first run compiles its kernels. A cache that is given back as `earlier` grows in place.
enum gpu_status gpu_session_run(const struct gpu_session *session,
                                const struct gpu_tensor *inputs,
                                size_t count,
                                struct gpu_outputs **out);

// Frees a session. The outputs of its runs stay usable.
void gpu_session_free(struct gpu_session *session);

// Waits for one output, and copies it to the host. The tensor's pointers are valid as long as `outputs`.
enum gpu_status gpu_outputs_read(const struct gpu_outputs *outputs, size_t index, struct gpu_tensor *out);

// Frees the results of a run.
void gpu_outputs_free(struct gpu_outputs *outputs);

// Makes a texture of zeros. `dtype` is a name of numpy's, such as "uint8". `shape` has `rank` sizes, the slowest
// first. `options` is words with commas between them, such as "channels,linear,normalized-values", or is empty.
enum gpu_status gpu_texture_create(const struct gpu_device *device,
                                   const char *dtype,
                                   const size_t *shape,
                                   size_t rank,
                                   const char *options,
                                   struct gpu_texture **out);

// The argument for a `cudaTextureObject_t`.
enum gpu_status gpu_texture_handle(const struct gpu_texture *texture, uint64_t *out);

// The argument for a `cudaSurfaceObject_t`.
enum gpu_status gpu_texture_surface(const struct gpu_texture *texture, uint64_t *out);

// Replaces all its texels, after the work on it.
enum gpu_status gpu_texture_write(const struct gpu_texture *texture, const void *data, size_t bytes);

// Waits for the work on it, and copies all its texels to the host.
enum gpu_status gpu_texture_read(const struct gpu_texture *texture, void *data, size_t bytes);

// Frees a texture, once the work that has been queued is done.
void gpu_texture_free(struct gpu_texture *texture);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GPU_H */
