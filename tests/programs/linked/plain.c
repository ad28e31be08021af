int from_c(void) {
    const int class = 1;
    return class;
}
