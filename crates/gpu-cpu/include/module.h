// Comes after a kernel: runs ranges of its blocks, and describes it to the runtime.
namespace __gpu {

[[noreturn]] void fail(Fault fault, const char* text, const char* file, u64 detail) {
    range->fault = fault, range->text = text, range->file = file, range->detail = detail;
    range->thread[0] = threadIdx.x, range->thread[1] = threadIdx.y, range->thread[2] = threadIdx.z;
    escape();
}

template <class T> struct Cell {
    static __gpu_always_inline T load(void* cell) {
        alignas(T) char bytes[sizeof(T)];
        __builtin_memcpy(bytes, cell, sizeof(T));
        return static_cast<T&&>(*reinterpret_cast<T*>(bytes));
    }
};
template <class T> struct Cell<T&> {
    static __gpu_always_inline T& load(void* cell) { return *Cell<T*>::load(cell); }
};

// CUDA copies a kernel's arguments as bytes. It runs no constructor or destructor, and those may be host code.
// The ABI passes a class that has them as the address of a copy that the caller owns, so a copy of its bytes will do.
template <class T> struct Bytes {
    alignas(T) char bytes[sizeof(T)];
};
template <class T, bool = __is_class(T) || __is_union(T)> constexpr bool is_passed_by_address = false;
template <class T>
constexpr bool is_passed_by_address<T, true> =
    !__has_trivial_destructor(T) || !__has_trivial_copy(T) ||
    !(__is_constructible(T, T&&) ? __is_trivially_constructible(T, T&&) : __is_trivially_constructible(T, const T&));
template <class T, bool = is_passed_by_address<T>> struct Passing {
    using Held = T;
    using Passed = T;
};
template <class T> struct Passing<T, true> {
    using Held = Bytes<T>;
    using Passed = Bytes<T>&&;
};

template <auto Kernel, class... Params>
__gpu_always_inline void call(void (*)(Params...), typename Passing<Params>::Held&... args) {
    if constexpr ((is_passed_by_address<Params> || ...)) {
        // It is volatile, so that the compiler does not see the call disagree with the kernel's type.
        const volatile auto kernel = reinterpret_cast<void (*)(typename Passing<Params>::Passed...)>(Kernel);
        kernel(static_cast<typename Passing<Params>::Held>(args)...);
    } else {
        Kernel(args...);
    }
}

// Calls `use` with a kernel's arguments, read from their cells.
template <class... Params> struct Arguments;
template <> struct Arguments<> {
    template <class Use, class... Loaded>
    static __gpu_always_inline void with(void* const*, Use use, Loaded&... loaded) {
        use(loaded...);
    }
};
template <class First, class... Rest> struct Arguments<First, Rest...> {
    template <class Use, class... Loaded>
    static __gpu_always_inline void with(void* const* cells, Use use, Loaded&... loaded) {
        First value = Cell<First>::load(*cells);
        Arguments<Rest...>::with(cells + 1, use, loaded..., value);
    }
};
template <class... Params> Arguments<typename Passing<Params>::Held...> arguments_of(void (*)(Params...));

template <class Body> __gpu_always_inline void for_each_block(Body body) {
    Range* const blocks = range;
    const dim3 grid(blocks->grid[0], blocks->grid[1], blocks->grid[2]);
    const u64 first = blocks->first, last = blocks->last;
    uint3 index = {u32(first % grid.x), u32(first / grid.x % grid.y), u32(first / grid.x / grid.y)};
    for (u64 block = first; block < last; block++) {
        blocks->running = block;
        blockIdx = index;
        body();
        if (++index.x < grid.x) continue;
        index.x = 0;
        if (++index.y == grid.y) index.y = 0, index.z++;
    }
}

// Threads that never wait for one another are a plain loop.
template <auto Kernel> struct Looped {
    [[noreturn]] static void run() {
        decltype(arguments_of(Kernel))::with(range->args, [](auto&... args) {
            const dim3 block = blockDim;
            for_each_block([&] {
                for (u32 z = 0; z < block.z; z++)
                    for (u32 y = 0; y < block.y; y++)
                        for (u32 x = 0; x < block.x; x++) {
                            threadIdx = {x, y, z};
                            call<Kernel>(Kernel, args...);
                        }
            });
        });
        escape();
    }
};

template <class Runner> void run_range(Range* blocks) {
    gridDim = {blocks->grid[0], blocks->grid[1], blocks->grid[2]};
    blockDim = {blocks->block[0], blocks->block[1], blocks->block[2]};
    enter(blocks, Runner::run);
}

// These three mirror their namesakes in abi.rs.
struct Entry {
    void (*run)(Range*);
    const u64* type_codes;
    u64 type_code_count;
    bool uses_fibers, waits_on_memory;
};
struct Variable {
    const volatile void* address;
    u64 bytes, type_code;
};
struct Module {
    const Entry* entries;
    const Variable* variables;
};

template <template <auto> class Runner, auto Kernel> constexpr Entry entry(bool uses_fibers, bool waits_on_memory) {
    using Codes = __gpu_reflect::__kernel<decltype(Kernel)>;
    return {run_range<Runner<Kernel>>, Codes::words, Codes::count, uses_fibers, waits_on_memory};
}
template <class T> constexpr Variable variable(T* address) {
    return {address, sizeof(T), __gpu_reflect::element<T>::value};
}

}  // namespace __gpu

#define __GPU_LOOPED(...) __gpu::entry<__gpu::Looped, &__VA_ARGS__>(false, false),
#define __GPU_FIBERS(waits_on_memory, ...) __gpu::entry<__gpu::Fibered, &__VA_ARGS__>(true, waits_on_memory),
#define __GPU_VARIABLE(name) __gpu::variable(&name),
#define __GPU_BEGIN_ENTRIES constexpr __gpu::Entry __gpu_entries[] = {
#define __GPU_BEGIN_VARIABLES \
    } \
    ; \
    const __gpu::Variable __gpu_variables[] = {
#define __GPU_END_MODULE \
    { \
    } \
    } \
    ; \
    const __gpu::Module __gpu_module = {__gpu_entries, __gpu_variables};
// Stands outside the private namespace. Sealed modules are each given a name of their own.
#ifndef __GPU_EXPORT
#define __GPU_EXPORT gpu_module
#endif
#define __GPU_EXPORT_MODULE \
    extern "C" __attribute__((visibility("default"))) const void* __GPU_EXPORT() { return &__gpu_module; }
