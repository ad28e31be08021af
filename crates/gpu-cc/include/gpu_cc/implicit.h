// What a CUDA file has before its first line.
#pragma once
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include <new>

#include <cuda_runtime.h>

#include <gpu_cc/launch.h>
#include <gpu_cc/math.h>

// A function for both sides may name these in a branch that the host never takes.
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
static const int warpSize = 32;
