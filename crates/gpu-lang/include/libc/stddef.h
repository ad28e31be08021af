#ifndef __GPU_STDDEF_H
#define __GPU_STDDEF_H
#ifndef __CUDACC_RTC__
typedef unsigned long size_t;
typedef long ptrdiff_t;
#define NULL __null
#define offsetof(type, member) __builtin_offsetof(type, member)
#elif !defined(offsetof)
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
namespace std {
using ::ptrdiff_t;
using ::size_t;
using nullptr_t = decltype(nullptr);
}  // namespace std
#endif
