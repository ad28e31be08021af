// What nvcc accepts, and NVRTC does not.
#include "check.h"

TEST {
    const int doubled = ({
        const int twice = 2 * one;
        twice + 1;
    });
    CHECK(doubled == 3);
}
