// Parameters of every sort, for the tests of dtypes and of inline arrays.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef double real;
typedef struct { short id; float mass; } Body;
struct Point { float x, y; };
struct Header { unsigned kind : 4, size : 12; };
struct Shape : Header {
    Point corners[2];
    union { float weight; int count; };
};

__constant__ Point origin;
__device__ Body bodies[2];
__device__ int limit;

__global__ void all(const __half* h, __nv_bfloat16* b, __half2* h2, real* d, unsigned char* c, bool* f, short* s,
                    float4* v, Body* body, Point* point, Shape* shape, void* any, Point value) {}

template <class T> __global__ void generic(const T* items) {}

__global__ void show(const int* n, float3* v, const Body* body, Point value, __half h) {
    printf("%d %d|%g %g|%d %g|%g %g|%g %d %d|%.11g\n", n[0], n[3], v[0].z, v[1].x, body[1].id, body[1].mass, value.x,
           value.y, origin.y, bodies[1].id, limit, __half2float(h));
}

// Our own front end refuses these two classes and the recursion, so the kernel takes the shim route.
struct Root { int depth; };
struct Branch : virtual Root {};
__device__ int height(int n) { return n ? height(n - 1) + sizeof(Branch) : 0; }
__global__ void beyond(const Point* point, __int128* wide) { *wide = height(point->x); }
