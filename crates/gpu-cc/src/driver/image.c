// One file's `Image`, as gpu-cudart reads it. The driver defines IMAGE, BYTES and SEALED before this line.
#define DECLARE(function) const void* function(void);
#define LIST(function) function,

SEALED(DECLARE)
static const void* (*const sealed[])(void) = {SEALED(LIST) 0};
static const char bytes[] = BYTES;

__attribute__((visibility("hidden"))) const struct {
    const char *bytes, *end;
    const void* sealed;
} IMAGE = {bytes, bytes + sizeof bytes - 1, sealed};

void __gpu_cc_add_image(const void* image);
__attribute__((constructor)) static void add_image(void) { __gpu_cc_add_image(&IMAGE); }
