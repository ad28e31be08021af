// A slice keeps the declarations of host functions. These stand in them for what device code does not have,
// such as std::string. The number tells one such type from another, so that overloads stay distinct.

// No argument converts to it.
template <int Number> struct __gpu_host_parameter;

// `decltype` may name it, but whatever depends on its size or its members is refused.
template <int Number> struct __gpu_host_result {
    static_assert(Number < 0, "this needs the result type of a host function, which device code does not have");
};

// A default argument. It is never evaluated, since device code cannot call the function.
template <class T> __device__ T&& __gpu_host_default();
