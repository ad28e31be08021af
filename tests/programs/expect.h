// How these programs check themselves. One that ends with `return passed();` prints "ok".
#pragma once
#include <stdio.h>
#include <stdlib.h>

#include <vector>

#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : (printf("%s:%d: not %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1)))
#define OK(...) EXPECT((__VA_ARGS__) == 0)

inline int passed() {
    OK(cudaDeviceSynchronize());
    OK(cudaGetLastError());
    puts("ok");
    return 0;
}

template <class T> struct OnDevice {
    T* items;
    size_t count;

    OnDevice(const std::vector<T>& values) : count(values.size()) {
        OK(cudaMalloc(&items, count * sizeof(T)));
        OK(cudaMemcpy(items, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    OnDevice(const OnDevice&) = delete;
    ~OnDevice() { OK(cudaFree(items)); }

    bool is(const std::vector<T>& wanted) const {
        std::vector<T> values(count);
        OK(cudaMemcpy(values.data(), items, count * sizeof(T), cudaMemcpyDeviceToHost));
        return values == wanted;
    }
};
