// launch: {"grid": [2048], "block": [256], "args": {"tags": "u32:1048576:8", "keys": "u32:524288:4294967296", "slots": "zeros:i32:524288", "bits": 20, "n": 524288}, "check": "slots"}
// Probes an open hash table for the first slot that has a key's tag, or is empty and so has 0.
extern "C" __global__ void hash_probe(const unsigned* tags, const unsigned* keys, int* slots, int bits, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned hash = keys[i] * 0x9e3779b9u, tag = hash % 7 + 1, slot = hash >> (32 - bits);
    while (tags[slot] != 0 && tags[slot] != tag) slot = (slot + 1) & ((1u << bits) - 1);
    slots[i] = slot;
}
