// Pipelines of asynchronous copies. A copy is done at once, so all that is left of a stage is to keep
// the threads that share it in step. Pipelines whose threads have different roles are not here.
#pragma once
#include <cooperative_groups.h>
#include <cuda/barrier>

template <class To, class From>
inline void __pipeline_memcpy_async(To* to, const From* from, size_t bytes, size_t zeros = 0) {
    __gpu_start_copy(to, from, bytes - zeros);
    if (zeros) memset((char*)to + bytes - zeros, 0, zeros);
}

namespace cuda {

template <thread_scope Scope, unsigned char Stages> struct pipeline_shared_state {};

template <thread_scope Scope> class pipeline {
    cooperative_groups::thread_group __group;

public:
    explicit pipeline(cooperative_groups::thread_group group) : __group(group) {}
    void producer_acquire() { __group.sync(); }
    void producer_commit() { __pipeline_commit(); }
    void consumer_wait() { __pipeline_wait_prior(0), __group.sync(); }
    void consumer_release() {}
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
