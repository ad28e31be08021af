// Sizes and offsets that depend on host members and on attributes. They are those of nvcc on Linux.
#include "check.h"

struct Plain { int wide; char narrow; };
struct Constructed { int wide; char narrow; Constructed() {} };
struct AfterPlain : Plain { char next; };
struct AfterConstructed : Constructed { char next; };
struct Virtual { int value; virtual void report() {} };

struct Empty {};
struct Overlapping { [[no_unique_address]] Empty nothing; int value; };

#pragma pack(push, 1)
struct Packed { char tag; unsigned low : 12, high : 17; short rest; };
#pragma pack(pop)
struct alignas(32) Aligned { char tag; };
struct Holder { char tag; Aligned inner; };

// The base at offset 0 is an `Empty`, so `first` has to move by a byte.
struct StartsEmpty : Empty { int value; };
#pragma pack(push, 1)
struct Displaced : Empty { StartsEmpty first; };
#pragma pack(pop)

// `b` reaches into a second byte, so `tail` starts after that.
struct Straddling { unsigned a : 5, b : 6; Straddling(); };
struct AfterStraddling { [[no_unique_address]] Straddling bits; char tail[3]; };

TEST {
// NVRTC and clang++ agree on these two. g++, and so the shim route, makes them 8 and 4.
#if defined(__GPU_LOWERED__) || !defined(__GPU_PORTABLE__)
    static_assert(sizeof(Displaced) == 5);
    static_assert(sizeof(AfterStraddling) == 8);
#endif
    CHECK(sizeof(AfterPlain) == 12 && sizeof(AfterConstructed) == 8);
    CHECK(sizeof(Virtual) == 16 && alignof(Virtual) == 8);
    CHECK(sizeof(Overlapping) == 4);
    CHECK(sizeof(Holder) == 64);
    CHECK(sizeof(Packed) == 7);
    Packed packed = {};
    packed.low = 0xabc * one, packed.high = 0x1fffe * one, packed.rest = -2;
    CHECK(packed.tag == 0 && packed.low == 0xabc && packed.high == 0x1fffe && packed.rest == -2);
    CHECK(((unsigned char*)&packed)[2] == 0xea);
}
