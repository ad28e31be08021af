// Runs ranges of blocks, and describes compiled variants to the runtime.
namespace {
namespace __gpu {

struct Block {
    u32 x, y, z;
};

// Steps through the blocks of a range, by runs of at most `longest` that are neighbours along x.
template <u32 longest> struct Runs {
    Range* const range;
    const u32 width = range->grid[0], height = range->grid[1];
    const u64 last = range->last;
    u64 rank = range->first;
    Block first = {u32(rank % width), u32(rank / width % height), u32(rank / width / height)};
    u32 length = 1;

    __GPU_INLINE bool remain() {
        if constexpr (longest > 1) length = umin(umin(last - rank, u64(width - first.x)), u64(longest));
        return rank < last && (range->running = rank, true);
    }
    __GPU_INLINE void advance() {
        rank += length;
        first.x += length;
        if (__builtin_expect(first.x < width, 1)) return;
        first.x = 0;
        if (++first.y == height) first.y = 0, first.z++;
    }
    __GPU_INLINE bool holds(Block block) const {
        const u32 place = block.x - first.x;
        return place < length && (range->running = rank + place, true);
    }
};
#define for_each_run(longest) for (Runs<longest> run{range}; run.remain(); run.advance())
#define for_each_block_of_run for (Block block = run.first; run.holds(block); block.x++)

// Lists the coordinates of every `step`th thread, by rank, in three tables of 1024.
inline void list_threads(u64 tables, const u32* block, u32 step) {
    u32 rank = 0;
    for (u32 z = 0; z < block[2]; z++)
        for (u32 y = 0; y < block[1]; y++)
            for (u32 x = 0; x < block[0]; x += step, rank += step) {
                u32* const at = (u32*)tables + rank;
                at[0] = x, at[1024] = y, at[2048] = z;
            }
}

// A value in all the lanes of a warp.
struct Warp {
    I parts[32 / lanes];

    __GPU_INLINE u32 operator[](u32 lane) const { return load<u32>(u64(parts) + lane % 32 * 4); }

    __GPU_INLINE I permuted(I from) const {
#if __GPU_LANES == 16
        return permute(parts[0], parts[1], from);
#elif __GPU_LANES == 8
        return select(eq(from & 16, I{}), permute(parts[0], parts[1], from), permute(parts[2], parts[3], from));
#else
        return I{(*this)[from[0]], (*this)[from[1]], (*this)[from[2]], (*this)[from[3]]};
#endif
    }

    // For each of `values`, the lanes of `present` that hold the same.
    I matches(I values, u32 present) const {
        I same = {};
        for_each_lane(present) same |= select(eq(values, splat((*this)[lane])), splat(1u << lane), I{});
        return same;
    }
};

template <class... Arguments> __attribute__((noinline)) u32 print(u64 format, Arguments... arguments) {
    return printf((const char*)format, arguments...);
}

[[noreturn]] inline void fail_at(u32 rank, Fault fault, const char* text, u64 detail) {
    const u32 width = range->block[0], height = range->block[1];
    range->fault = fault, range->text = text, range->detail = detail;
    range->thread[0] = rank % width, range->thread[1] = rank / width % height, range->thread[2] = rank / width / height;
    escape();
}

[[noreturn]] inline void fail_thread(u32 rank, const char* message) { fail_at(rank, Fault::message, message, 0); }
[[noreturn]] inline void fail_warp(u32 rank, u32 mask) { fail_at(rank, Fault::deadlock, nullptr, mask); }

template <void (*kernel)(Range*)> void run_variant(Range* blocks) {
    enter(blocks, [] {
        kernel(range);
        escape();
    });
}

// These three mirror `Tally`, `Variant` and `Variants` in abi.rs.
struct TallyCode {
    void (*merge)(u64, const char*, u64);
    u64 identity, others;
    u32 argument;
};
struct Variant {
    void (*run)(Range*);
    u64 scratch_bytes, buffer_limit, thread_limit;
    TallyCode tally;
    u32 group, entry, block[3];
    bool has_tables_built_in;
};
struct Variants {
    const Variant* first;
    u64 count;
    const char* storage;
    u64 storage_bytes;
};

}  // namespace __gpu
}  // namespace

// Each gang has a record of `bytes` bytes in scratch memory, from `start` on, for what it keeps across barriers.
#define __GPU_BEGIN_KERNEL(size, start, bytes) \
    const u32 threads = range->block[0] * range->block[1] * range->block[2], gangs = (threads + size - 1) / size; \
    const u64 scratch = u64(range->scratch), records = scratch + start, record_bytes = bytes;
#define for_each_gang(first, end) \
    _Pragma("GCC unroll 1") for (u64 gang = first, record = records + gang * record_bytes; gang < end; \
                                 gang++, record += record_bytes)

// A narrow copy of the kernel, for the threads of a block from `first_rank` on that the wide one cannot run.
#define __GPU_BEGIN_FALLBACK \
    const auto fall_back = \
        [](Range* const range, const Block block, u32 first_rank, u32 end_rank) __attribute__((noinline))

// Sealed modules are each given a name of their own.
#ifndef __GPU_EXPORT
#define __GPU_EXPORT gpu_module
#endif
#define __GPU_EXPORT_VARIANTS(storage, ...) \
    extern "C" __attribute__((visibility("default"))) const void* __GPU_EXPORT() { \
        using namespace __gpu; \
        static constexpr Variant list[] = {__VA_ARGS__}; \
        static constexpr Variants all = {list, sizeof list / sizeof *list, storage, sizeof storage - 1}; \
        return &all; \
    }
