// A libcuda that reports VERSION and has nothing else. STATUS 34 is what NVIDIA's link stub returns.
#ifdef VERSION
extern "C" int cuDriverGetVersion(int* version) {
    *version = VERSION;
    return STATUS;
}
#endif
