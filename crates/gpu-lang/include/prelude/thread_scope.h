// Which threads one of libcu++'s objects orders memory for.
#pragma once
#include <gpu/cccl.h>

namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };

inline void __fence(thread_scope scope) {
    if (scope == thread_scope_block) __threadfence_block();
    else if (scope != thread_scope_thread) __threadfence();
}

}  // namespace cuda
