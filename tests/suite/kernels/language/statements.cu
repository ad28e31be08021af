#include "check.h"

__device__ int fall_through(int x) {
    int sum = 0;
    switch (x) {
        case 0: sum += 1;
        default: sum += 10;
        case 2: int late; late = 100; sum += late; break;
        case 3: case 4: { if (x == 4) break; sum += 1000; }
        case 5: late = 5; return sum + late;
    }
    return sum;
}

__device__ int collatz(int n) {
    int steps = 0;
again:
    if (n == 1) goto done;
    steps++;
    if (n % 2) goto odd;
    n /= 2;
    goto again;
odd:
    n = 3 * n + 1;
    goto again;
done:
    return steps;
}

__device__ int first_pair(int wanted) {
    int found = -1;
    for (int i = 0; i < 9; i++)
        for (int j = 0; j < 9; j++)
            if (i * j == wanted) { found = 10 * i + j; goto out; }
out:
    return found;
}

struct Logged {
    int* log;
    int digit;
    __device__ Logged(int* log, int digit) : log(log), digit(digit) {}
    __device__ ~Logged() { *log = *log * 10 + digit; }
};
__device__ Logged make_logged(int* log) { return Logged(log, 7); }
__device__ int leave_early(int* log, int when) {
    Logged outer(log, 1);
    for (int i = 0; i < 3; i++) {
        Logged inner(log, 2);
        if (i == 0) continue;
        if (i == when) return *log;
    }
    return 0;
}

TEST {
    CHECK(fall_through(one - 1) == 111 && fall_through(one) == 110 && fall_through(one + 1) == 100);
    CHECK(fall_through(one + 2) == 1005 && fall_through(one + 3) == 0 && fall_through(one + 4) == 5);
    CHECK(collatz(26 + one) == 111);
    CHECK(first_pair(11 + one) == 26 && first_pair(96 + one) == -1);

    int sum = 0, i = 0;
    do { if (++i == 2) continue; sum += i; } while (i < 3 + one);
    CHECK(sum == 8);
    while (int left = 6 - i) sum += left, i++;
    CHECK(sum == 11);
    if (int twice = 2 * one; twice > 5) sum = 0; else sum = twice;
    CHECK(sum == 2);
    for (int x : {one, 2, 3}) sum += x;
    CHECK(sum == 8);
    int grid[2][3] = {1, 2, 3, {4}};
    for (auto& row : grid) for (int& x : row) x += one;
    CHECK(grid[0][2] == 4 && grid[1][0] == 5 && grid[1][2] == 1);
    for (int k = 0; k < 4; k++) switch (k) { case 1: continue; case 2: break; default: sum += 100; }
    CHECK(sum == 208);

    int log = 0;
    CHECK(leave_early(&log, one) == 2 && log == 221);
    log = 0;
    { const Logged& kept = make_logged(&log); Logged(&log, 3); Logged built = make_logged(&log); built.digit = kept.digit + 1; }
    CHECK(log == 387);
}
