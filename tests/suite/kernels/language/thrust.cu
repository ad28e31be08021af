#include <thrust/binary_search.h>
#include <thrust/complex.h>
#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/pair.h>
#include <thrust/random.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/tuple.h>
#include "check.h"

TEST {
    int keys[5] = {4, one, 5, 2, 3};
    thrust::sort(thrust::seq, keys, keys + 5, thrust::greater<int>());
    CHECK(keys[0] == 5 && keys[2] == 3 && keys[4] == 1 && thrust::reduce(thrust::seq, keys, keys + 5) == 15);
    thrust::inclusive_scan(thrust::seq, keys, keys + 5, keys);
    CHECK(keys[1] == 9 && thrust::lower_bound(thrust::seq, keys, keys + 5, 13) == keys + 3);
    CHECK(thrust::get<1>(thrust::make_tuple(one, 2.5f)) == 2.5f && thrust::make_pair(one, 2).second == 2);
    CHECK(thrust::abs(thrust::complex<float>(3 * one, 4)) == 5);

    // The C++ standard gives this engine's 10,000th number.
    thrust::minstd_rand engine(one);
    engine.discard(9999);
    CHECK(engine() == 399268537);
}
