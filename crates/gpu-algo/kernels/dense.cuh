// What the families over dense arrays share. Their source defines the element types and the operator.
//
// Their jobs are structs of static functions, which are handed the kernel's trailing arguments.
#pragma once
#include "collectives.cuh"
#include "folds.cuh"

typedef ELEMENT T;
typedef OTHER_ELEMENT U;
typedef OPERATOR<T> Chosen;

// A job that folds an array as it is.
template <class Fold> struct Elements : Fold {
    static __device__ typename Fold::Value load(Index i, const typename Fold::Value* from) { return from[i]; }
};

typedef Elements<Chosen> Plain;
