// One file's `Image`, as gpu-cudart reads it. The driver defines IMAGE, BYTES and SEALED before this line.
// Under `-cuda` this follows the file's host code, which is C++ and has declared IMAGE with another type.
#define DECLARE(function) const void* function(void);
#define LIST(function) function,

SEALED(DECLARE)
static const void* (*const __gpu_cc_sealed[])(void) = {SEALED(LIST) 0};
static const char __gpu_cc_bytes[] = BYTES;

struct __gpu_cc_image {
    const char *bytes, *end;
    const void* sealed;
};
__attribute__((visibility("hidden"))) struct __gpu_cc_image __gpu_cc_image __asm__(IMAGE) = {
    __gpu_cc_bytes, __gpu_cc_bytes + sizeof __gpu_cc_bytes - 1, __gpu_cc_sealed};

void __gpu_cc_add(const void* image) __asm__("__gpu_cc_add_image");
__attribute__((constructor)) static void __gpu_cc_start(void) { __gpu_cc_add(&__gpu_cc_image); }
