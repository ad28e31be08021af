// Has no guard, since NDEBUG is read anew at each inclusion. NVRTC has its own assert.
#ifdef NDEBUG
#undef assert
#define assert(...) ((void)0)
#elif defined(__GPU_PORTABLE__)
#undef assert
#define assert(...) ((__VA_ARGS__) ? (void)0 : __gpu_assert_failed(#__VA_ARGS__, __FILE__, __LINE__))
#endif
