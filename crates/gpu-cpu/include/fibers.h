// Runs each thread of a block as a fiber. A fiber that has to wait says what for and hands over to
// the next ready lane of its warp; only when none is left does the scheduler see what can complete.
namespace __gpu {

enum Operation : u32 { op_sync, op_shuffle, op_ballot, op_match };
enum Pause : u32 { pause_step, pause_loop, pause_idle };

struct alignas(64) Fiber {
    Context context;
    u64 value, result;
    // For a warp operation, its mask and kind; lanes meet only if both agree.
    u64 meeting;
    // The sites of the calls that lead to the current statement, the outermost in the top bits.
    u64 path;
    unsigned short source, retries;
    unsigned char shift, pause;
};

// Each lane that is live is ready, running, or in exactly one of the other sets.
struct Warp {
    u32 live, ready, at_barrier, at_tile_barrier, in_operation, paused;
    u32 tile_warps, starved_turns;
};

// Takes the place of one more stack.
struct Block {
    u32 current, threads, warps, votes, last_votes;
    // The first warp that has not run since the last barrier.
    u32 waiting_warp;
    uint3* thread_index;
    u64 idle_turns, loop_turns;
    Context finished;
    u32 barrier_words[32];
    Warp warp[32];
    uint3 index[1024];
    Fiber fiber[1024];
};

thread_local Block* running_block;

// Finding a thread-local costs a call. This one is fixed while a fiber lives, so once is enough.
__attribute__((const, noinline)) Block& block() {
    Block* found = running_block;
    __asm__("" : "+r"(found));
    return *found;
}

template <class Body> __gpu_always_inline void for_each_lane(u32 lanes, Body body) {
    for (; lanes; lanes &= lanes - 1) body(u32(__builtin_ctz(lanes)));
}

// Completes each operation that all its live lanes have reached.
inline void complete_operations(Warp& warp, Fiber* lanes) {
    for (u32 left = warp.in_operation; left;) {
        const u64 meeting = lanes[__builtin_ctz(left)].meeting;
        u32 group = 0, votes = 0;
        for_each_lane(left, [&](u32 lane) { group |= u32(lanes[lane].meeting == meeting) << lane; });
        left &= ~group;
        if (u32(meeting) & warp.live & ~group) continue;
        switch (meeting >> 32) {
            case op_shuffle:
                for_each_lane(group, [&](u32 lane) {
                    lanes[lane].result = group >> lanes[lane].source & 1 ? lanes[lanes[lane].source].value : 0;
                });
                break;
            case op_ballot:
                for_each_lane(group, [&](u32 lane) { votes |= u32(lanes[lane].value) << lane; });
                for_each_lane(group, [&](u32 lane) { lanes[lane].result = votes; });
                break;
            case op_match:
                for_each_lane(group, [&](u32 lane) {
                    lanes[lane].result = 0;
                    for_each_lane(group, [&](u32 other) {
                        lanes[lane].result |= u32(lanes[other].value == lanes[lane].value) << other;
                    });
                });
        }
        warp.in_operation &= ~group, warp.ready |= group;
    }
}

inline void complete_tile_barrier(Block& b, u32 member) {
    const u32 size = b.warp[member].tile_warps, first = member & -size,
              last = first + size < b.warps ? first + size : b.warps;
    for (u32 w = first; w < last; w++)
        if (b.warp[w].at_tile_barrier != b.warp[w].live || (b.warp[w].live && b.warp[w].tile_warps != size)) return;
    for (u32 w = first; w < last; w++) b.warp[w].ready = b.warp[w].live, b.warp[w].at_tile_barrier = 0;
}

// Tells the runtime now and then that the block is waiting, so that it can share the core and
// notice a wait that nothing will end.
inline void report_waiting(Block& b, bool is_idle) {
    constexpr u64 period = 64;
    b.idle_turns = is_idle ? b.idle_turns + 1 : 0;
    if (is_idle ? b.idle_turns % period : ++b.loop_turns % (16 * period)) return;
    const Waiting state = !is_idle ? Waiting::busy : b.idle_turns == period ? Waiting::newly_idle : Waiting::still_idle;
    if (!range->keep_waiting(range, state)) fail(Fault::cancelled);
}

// Resumes the paused lanes that are furthest behind, which is how a GPU brings a warp back together.
// Returns whether they are in a loop that may be waiting for some other thread.
inline bool resume_paused(Block& b, Warp& warp, Fiber* lanes) {
    constexpr u32 patience = 32;
    const Fiber* earliest = &lanes[__builtin_ctz(warp.paused)];
    for_each_lane(
        warp.paused, [&](u32 lane) { earliest = lanes[lane].path < earliest->path ? &lanes[lane] : earliest; });
    u32 group = 0;
    for_each_lane(warp.paused, [&](u32 lane) { group |= u32(lanes[lane].path == earliest->path) << lane; });
    const bool loops = earliest->pause != pause_step;
    // The lanes that are ahead may hold the lock that these are spinning on.
    warp.starved_turns = group == warp.paused ? 0 : warp.starved_turns + loops;
    const u32 resumed = warp.starved_turns > patience ? warp.starved_turns = 0, warp.paused : group;
    bool is_idle = true;
    for_each_lane(resumed, [&](u32 lane) {
        lanes[lane].result = group >> lane & 1 ? group : 1u << lane;
        is_idle &= lanes[lane].pause == pause_idle;
    });
    warp.paused &= ~resumed, warp.ready = resumed;
    if (loops) report_waiting(b, is_idle);
    else b.idle_turns = 0;
    return loops;
}

[[noreturn]] inline void fail_deadlocked(Block& b) {
    u32 w = 0;
    while (!(b.warp[w].in_operation | b.warp[w].at_tile_barrier)) w++;
    const Warp& warp = b.warp[w];
    const u32 thread = 32 * w + __builtin_ctz(warp.in_operation ? warp.in_operation : warp.at_tile_barrier);
    threadIdx = b.index[thread];
    fail(Fault::deadlock, nullptr, nullptr, warp.in_operation ? u32(b.fiber[thread].meeting) : 0);
}

// The next thread to run, once the current warp has no ready lane; `threads` when all have returned.
__attribute__((noinline)) u32 schedule(Block& b) {
    const auto first_ready = [&](u32 w) { return 32 * w + __builtin_ctz(b.warp[w].ready); };
    // A GPU's warps leave a barrier together, and kernels get away with reading a shared value just
    // after one although another warp overwrites it a few shuffles later.
    for (; b.waiting_warp < b.warps; b.waiting_warp++)
        if (b.warp[b.waiting_warp].ready) return first_ready(b.waiting_warp++);
    u32 w = b.current / 32;
    // One step more than there are warps, to come back to a warp that let the others go first.
    for (u32 step = 0; step <= b.warps; step++, w = w + 1 == b.warps ? 0 : w + 1) {
        Warp& warp = b.warp[w];
        if (!warp.ready && warp.in_operation) complete_operations(warp, &b.fiber[32 * w]);
        if (!warp.ready && warp.at_tile_barrier) complete_tile_barrier(b, w);
        if (!warp.ready && warp.paused && resume_paused(b, warp, &b.fiber[32 * w]) && step == 0) continue;
        if (warp.ready) return first_ready(w);
    }
    u32 first = b.threads;
    for (w = b.warps; w-- > 0;) {
        if (b.warp[w].at_barrier != b.warp[w].live) fail_deadlocked(b);
        b.warp[w].ready = b.warp[w].live, b.warp[w].at_barrier = 0;
        if (b.warp[w].ready) first = first_ready(w);
    }
    b.last_votes = b.votes, b.votes = 0, b.idle_turns = 0, b.waiting_warp = first / 32 + 1;
    return first;
}

__gpu_always_inline void resume(Block& b, Context* from, u32 next) {
    b.warp[next / 32].ready &= ~(1u << next % 32);
    b.current = next;
    *b.thread_index = b.index[next];
    switch_context(from, &b.fiber[next].context);
}

// Adds the running thread to one of its warp's sets, and returns when it is taken out again.
__gpu_always_inline Fiber& wait_in(Block& b, u32 Warp::* set) {
    const u32 me = b.current;
    Warp& warp = b.warp[me / 32];
    warp.*set |= 1u << me % 32;
    resume(
        b, &b.fiber[me].context,
        __builtin_expect(warp.ready != 0, 1) ? (me & ~31u) + __builtin_ctz(warp.ready) : schedule(b));
    return b.fiber[me];
}

[[noreturn]] __gpu_always_inline void exit_thread(Block& b) {
    const u32 me = b.current;
    Warp& warp = b.warp[me / 32];
    warp.live &= ~(1u << me % 32);
    b.idle_turns = 0;
    const u32 next = warp.ready ? (me & ~31u) + __builtin_ctz(warp.ready) : schedule(b);
    if (next == b.threads) switch_context(&b.fiber[me].context, &b.finished);
    else resume(b, &b.fiber[me].context, next);
    __builtin_unreachable();
}

__gpu_always_inline u64 warp_operation(Operation operation, u32 mask, u64 value, u32 source = 0) {
    Block& b = block();
    Fiber& me = b.fiber[b.current];
    me.meeting = u64(operation) << 32 | mask, me.value = value, me.source = source % 32;
    return wait_in(b, &Warp::in_operation).result;
}

__attribute__((noinline)) u32 pause(Pause kind) {
    Block& b = block();
    b.fiber[b.current].pause = kind;
    return wait_in(b, &Warp::paused).result;
}

__attribute__((noinline, noreturn)) void run_fibers(void (*thread)()) {
    Block& b = *(running_block = reinterpret_cast<Block*>(range->stacks));
    b.threads = 0, b.votes = 0, b.loop_turns = 0, b.thread_index = &threadIdx;
    for (u32 z = 0; z < blockDim.z; z++)
        for (u32 y = 0; y < blockDim.y; y++)
            for (u32 x = 0; x < blockDim.x; x++) b.index[b.threads++] = {x, y, z};
    b.warps = (b.threads + 31) / 32;
    for_each_block([&] {
        char* const stacks = range->stacks;
        const u64 stride = range->stack_stride;
        for (u32 t = 0, threads = b.threads; t < threads; t++) {
            // Tops at one offset within their pages would all fall in the same few cache sets.
            b.fiber[t].context = fresh_context(stacks + (t + 2) * stride - t % 16 * 192 - 64, thread);
            b.fiber[t].path = 0, b.fiber[t].shift = 64, b.fiber[t].retries = 0;
        }
        for (u32 w = 0; w < b.warps; w++) {
            const u32 lanes = b.threads - 32 * w >= 32 ? ~0u : (1u << b.threads % 32) - 1;
            b.warp[w] = {lanes, lanes};
        }
        b.idle_turns = 0, b.waiting_warp = 1;
        for (u32& word : b.barrier_words) word = 0;
        resume(b, &b.finished, 0);
    });
    escape();
}

template <auto Kernel> struct Fibered {
    [[noreturn]] static void thread() {
        decltype(arguments_of(Kernel))::with(range->args, [](auto&... args) { call<Kernel>(Kernel, args...); });
        exit_thread(block());
    }
    [[noreturn]] static void run() { run_fibers(thread); }
};

inline Fiber& running() { return block().fiber[block().current]; }

}  // namespace __gpu

inline unsigned __gpu_barrier(bool vote) {
    __gpu::Block& b = __gpu::block();
    if (vote) b.votes++;
    __gpu::wait_in(b, &__gpu::Warp::at_barrier);
    return b.last_votes;
}
inline void __gpu_tile_barrier(unsigned threads) {
    __gpu::Block& b = __gpu::block();
    b.warp[b.current / 32].tile_warps = threads / 32;
    __gpu::wait_in(b, &__gpu::Warp::at_tile_barrier);
}
inline void __gpu_warp_barrier(unsigned mask) { __gpu::warp_operation(__gpu::op_sync, mask, 0); }
inline unsigned long long __gpu_shuffle(unsigned mask, unsigned long long bits, unsigned lane) {
    return __gpu::warp_operation(__gpu::op_shuffle, mask, bits, lane);
}
inline unsigned __gpu_ballot(unsigned mask, bool vote) { return __gpu::warp_operation(__gpu::op_ballot, mask, vote); }
inline unsigned __gpu_match(unsigned mask, unsigned long long bits) {
    return __gpu::warp_operation(__gpu::op_match, mask, bits);
}
inline unsigned* __gpu_barrier_words() { return __gpu::block().barrier_words; }
inline unsigned __gpu_active_mask() { return __gpu::pause(__gpu::pause_step); }

// A path holds four calls; deeper ones share the last place.
inline __gpu_frame::__gpu_frame() : path(__gpu::running().path), shift(__gpu::running().shift) {
    __gpu::running().shift = shift ? shift - 16 : 0;
}
inline __gpu_frame::~__gpu_frame() { __gpu::running().path = path, __gpu::running().shift = shift; }
inline void __gpu_at(unsigned site) {
    __gpu::Fiber& me = __gpu::running();
    const unsigned shift = me.shift < 48 ? me.shift : 48;
    me.path = ((me.path >> shift & ~0xffffull) | site) << shift;
}
inline void __gpu_converge(unsigned site) { __gpu_at(site), __gpu::pause(__gpu::pause_step); }
inline void __gpu_loop(unsigned site, bool is_idle) {
    __gpu_at(site), __gpu::pause(is_idle ? __gpu::pause_idle : __gpu::pause_loop);
}
// Most loops around an atomic succeed at once, so only a long one gives way.
inline void __gpu_retry(bool is_idle) {
    if (++__gpu::running().retries % 8 == 0) __gpu::pause(is_idle ? __gpu::pause_idle : __gpu::pause_loop);
}
inline void __gpu_progress() { __gpu::block().idle_turns = 0; }
