// Pipelines of asynchronous copies. A copy is done at once, so all that is left of a stage is to keep
// the threads that share it in step. Pipelines whose threads have different roles are not here.
#pragma once
#include <cooperative_groups.h>
#include <cuda/barrier>

inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}
template <class To, class From> inline void __pipeline_memcpy_async(To* to, const From* from, size_t bytes, size_t zeros = 0) {
    memcpy(to, from, bytes - zeros);
    if (zeros) memset((char*)to + bytes - zeros, 0, zeros);
}

namespace cuda {

template <thread_scope Scope, unsigned char Stages> struct pipeline_shared_state {};

template <thread_scope Scope> class pipeline {
    cooperative_groups::thread_group __group;

public:
    explicit pipeline(cooperative_groups::thread_group group) : __group(group) {}
    void producer_acquire() { __group.sync(); }
    void producer_commit() {}
    void consumer_wait() { __group.sync(); }
    void consumer_release() {}
};
template <> class pipeline<thread_scope_thread> {
public:
    void producer_acquire() {}
    void producer_commit() {}
    void consumer_wait() {}
    void consumer_release() {}
};

inline pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <class Group, thread_scope Scope, unsigned char Stages>
inline pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>*) {
    return pipeline<Scope>(group);
}
template <unsigned char Prior> inline void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>&) {}

template <class To, class From, thread_scope Scope> inline void memcpy_async(To* to, const From* from, size_t bytes, pipeline<Scope>&) {
    memcpy(to, from, bytes);
}
template <class Group, class To, class From, thread_scope Scope>
inline void memcpy_async(const Group& group, To* to, const From* from, size_t bytes, pipeline<Scope>&) {
    cooperative_groups::memcpy_async(group, to, from, bytes);
}

}  // namespace cuda
