__global__ void collatz(unsigned* steps) {
    unsigned number = threadIdx.x + 1;
    unsigned count = 0;
    while (number != 1) {
        number = number % 2 ? 3 * number + 1 : number / 2;
        ++count;
    }
    steps[threadIdx.x] = count;
}
