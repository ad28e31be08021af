// Pipelines of asynchronous copies. A copy is done at once, so all that is left of a stage is to keep
// the threads that share it in step.
#pragma once
#include <cooperative_groups.h>
#include <cuda/barrier>

template <class To, class From>
inline void __pipeline_memcpy_async(To* to, const From* from, size_t bytes, size_t zeros = 0) {
    __gpu_start_copy(to, from, bytes - zeros);
    if (zeros) memset((char*)to + bytes - zeros, 0, zeros);
}

namespace cuda {

enum class pipeline_role { producer, consumer };

// Used only where the threads have different roles.
template <thread_scope Scope> struct __stage {
    barrier<Scope> produced, consumed;
};
template <thread_scope Scope, unsigned char Stages> struct pipeline_shared_state {
    __stage<Scope> __stages[Stages];
};

template <thread_scope Scope> class pipeline {
    cooperative_groups::thread_group __group;
    // Null if every thread has both roles.
    __stage<Scope>* __stages;
    unsigned __count, __produced = 0, __consumed = 0;

public:
    explicit pipeline(cooperative_groups::thread_group group, __stage<Scope>* stages = nullptr, unsigned count = 1)
        : __group(group), __stages(stages), __count(count) {}
    void producer_acquire() {
        if (!__stages) return __group.sync();
        __stages[__produced % __count].consumed.wait_parity(__produced / __count % 2 == 0);
    }
    void producer_commit() {
        __pipeline_commit();
        if (!__stages) return;
        __pipeline_wait_prior(0);
        __stages[__produced++ % __count].produced.arrive();
    }
    void consumer_wait() {
        if (!__stages) return __pipeline_wait_prior(0), __group.sync();
        __stages[__consumed % __count].produced.wait_parity(__consumed / __count % 2);
    }
    void consumer_release() {
        if (__stages) __stages[__consumed++ % __count].consumed.arrive();
    }
};
template <> class pipeline<thread_scope_thread> {
public:
    void producer_acquire() {}
    void producer_commit() { __pipeline_commit(); }
    void consumer_wait() { __pipeline_wait_prior(0); }
    void consumer_release() {}
};

inline pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <class Group, thread_scope Scope, unsigned char Stages>
inline pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>*) {
    return pipeline<Scope>(group);
}
// The first `producers` threads produce, and the others consume.
template <class Group, thread_scope Scope, unsigned char Stages>
inline pipeline<Scope> make_pipeline(
    const Group& group, pipeline_shared_state<Scope, Stages>* state, size_t producers) {
    for (unsigned index = group.thread_rank(); index < Stages; index += group.size())
        state->__stages[index] = {ptrdiff_t(producers), ptrdiff_t(group.size() - producers)};
    group.sync();
    return pipeline<Scope>(group, state->__stages, Stages);
}
template <class Group, thread_scope Scope, unsigned char Stages>
inline pipeline<Scope> make_pipeline(
    const Group& group, pipeline_shared_state<Scope, Stages>* state, pipeline_role role) {
    // The producers are counted in memory that is not yet in use.
    unsigned* const count = (unsigned*)state;
    if (group.thread_rank() == 0) *count = 0;
    group.sync();
    if (role == pipeline_role::producer) atomicAdd(count, 1u);
    group.sync();
    const size_t producers = *count;
    group.sync();
    return make_pipeline(group, state, producers);
}
template <unsigned char Prior> inline void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>&) {
    __pipeline_wait_prior(Prior);
}

template <class To, class From, thread_scope Scope>
inline void memcpy_async(To* to, const From* from, size_t bytes, pipeline<Scope>&) {
    __gpu_start_copy(to, from, bytes);
}
template <class Group, class To, class From, thread_scope Scope>
inline void memcpy_async(const Group& group, To* to, const From* from, size_t bytes, pipeline<Scope>&) {
    cooperative_groups::__gpu_start_copies(group, to, from, bytes);
}

}  // namespace cuda
