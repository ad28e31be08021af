// Conversions between a pointer and its number within one space of memory. Only shared memory has numbers of its own.
#pragma once

inline unsigned __isShared(const void* pointer) { return __gpu_shared_number(pointer) != 0; }
inline size_t __cvta_generic_to_shared(const void* pointer) { return __gpu_shared_number(pointer); }
inline void* __cvta_shared_to_generic(size_t number) {
    if (unsigned(number) == 0 || unsigned(number) >> 24)
        __gpu_fail("used a number that is no address in shared memory");
    return __gpu_shared_pointer(unsigned(number));
}

#define __GPU_FLAT_SPACE(space) \
    inline size_t __cvta_generic_to_##space(const void* pointer) { return size_t(pointer); } \
    inline void* __cvta_##space##_to_generic(size_t number) { return (void*)number; }
__GPU_FLAT_SPACE(global)
__GPU_FLAT_SPACE(constant)
__GPU_FLAT_SPACE(grid_constant)
__GPU_FLAT_SPACE(local)
