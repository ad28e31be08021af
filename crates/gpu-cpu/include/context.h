// Switches between stacks with no system call and no saved registers: the compiler is told that all
// of them change, so it keeps only the values that are live.
namespace __gpu {

struct Context {
    void *stack, *frame, *resume;
};

#if defined(__x86_64__)
#define __GPU_EIGHT(prefix, a, b, c, d, e, f, g, h) \
    prefix #a, prefix #b, prefix #c, prefix #d, prefix #e, prefix #f, prefix #g, prefix #h
#define __GPU_LOW(prefix) __GPU_EIGHT(prefix, 0, 1, 2, 3, 4, 5, 6, 7)
#define __GPU_MIDDLE(prefix) __GPU_EIGHT(prefix, 8, 9, 10, 11, 12, 13, 14, 15)
#define __GPU_HIGH(prefix) \
    __GPU_EIGHT(prefix, 16, 17, 18, 19, 20, 21, 22, 23), __GPU_EIGHT(prefix, 24, 25, 26, 27, 28, 29, 30, 31)

__gpu_always_inline void switch_context(Context* from, const Context* to) {
    __asm__ volatile(
        "lea 1f(%%rip), %%rax\n\t"
        "mov %%rsp, (%0)\n\t"
        "mov %%rbp, 8(%0)\n\t"
        "mov %%rax, 16(%0)\n\t"
        "mov (%1), %%rsp\n\t"
        "mov 8(%1), %%rbp\n\t"
        "jmp *16(%1)\n"
        "1:"
        : "+D"(from), "+S"(to)
        :
        : "memory", "cc", "rax", "rbx", "rcx", "rdx", __GPU_MIDDLE("r"), __GPU_LOW("xmm"), __GPU_MIDDLE("xmm")
#ifdef __AVX512F__
                                                                                               ,
          __GPU_HIGH("xmm"), __GPU_LOW("k")
#endif
#ifdef __APX_F__
                                 ,
          __GPU_HIGH("r")
#endif
    );
}

__gpu_always_inline char* stack_pointer() {
    char* pointer;
    __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
    return pointer;
}

// A function expects a return address to have been pushed.
constexpr u64 entry_offset = 8;

#elif defined(__aarch64__)
#define __GPU_TEN(prefix) \
    prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", prefix "7", prefix "8", \
        prefix "9"

__gpu_always_inline void switch_context(Context* from, const Context* to) {
    // Finding a thread-local's address uses x0, so both must be known before the registers are set.
    __asm__ volatile("" : "+r"(from), "+r"(to));
    register Context* saved __asm__("x0") = from;
    register const Context* next __asm__("x1") = to;
    __asm__ volatile(
        "adr x3, 1f\n\t"
        "mov x2, sp\n\t"
        "stp x2, x29, [%0]\n\t"
        "str x3, [%0, 16]\n\t"
        "ldp x2, x29, [%1]\n\t"
        "ldr x16, [%1, 16]\n\t"
        "mov sp, x2\n\t"
        "br x16\n"
        "1: hint 38"  // a landing pad, where branch targets are enforced
        : "+r"(saved), "+r"(next)
        :
        : "memory", "cc", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
          "x16", "x17", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30", __GPU_TEN("v"),
          __GPU_TEN("v1"), __GPU_TEN("v2"), "v30", "v31"
#ifndef __APPLE__
          ,
          "x18"
#endif
#ifdef __ARM_FEATURE_SVE
          ,
          __GPU_TEN("p"), "p10", "p11", "p12", "p13", "p14", "p15"
#endif
    );
}

__gpu_always_inline char* stack_pointer() {
    char* pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return pointer;
}

constexpr u64 entry_offset = 0;

#else
#error "the CPU backend needs x86-64 or AArch64"
#endif

// A context that will call `function`, which never returns, with its stack just below `top`.
inline Context fresh_context(char* top, void (*function)()) {
    return {(void*)(((u64)top & ~15ull) - entry_offset), nullptr, (void*)function};
}

// Where a range was entered from, and where a fault returns to.
thread_local Context home;

[[noreturn]] void escape() {
    Context abandoned;
    switch_context(&abandoned, &home);
    __builtin_unreachable();
}

// Runs a range through `function`, which ends by escaping.
__gpu_always_inline void enter(Range* blocks, void (*function)()) {
    range = blocks;
    blocks->escape = escape;
    // It runs on this same stack, past the bytes that a leaf function may use below the pointer.
    const Context body = fresh_context(stack_pointer() - 512, function);
    switch_context(&home, &body);
}

}  // namespace __gpu
