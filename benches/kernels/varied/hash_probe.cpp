extern "C" void hash_probe(const unsigned* tags, const unsigned* keys, int* slots, int bits, int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        const unsigned hash = keys[i] * 0x9e3779b9u, tag = hash % 7 + 1;
        unsigned slot = hash >> (32 - bits);
        while (tags[slot] != 0 && tags[slot] != tag) slot = (slot + 1) & ((1u << bits) - 1);
        slots[i] = slot;
    }
}
