// An asynchronous copy is done at once. The checker knows these three by name, and holds it back until it is awaited.
#pragma once

template <class To, class From> inline void __gpu_start_copy(To* to, const From* from, size_t bytes) {
    memcpy(to, from, bytes);
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}
