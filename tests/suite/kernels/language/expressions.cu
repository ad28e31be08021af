#include <stdint.h>
#include "check.h"

enum Colour { red, green = 5, blue };
enum class Small : uint8_t { low = 1, high = 200 };
enum { wide = 1ll << 40 };
__device__ constexpr Small operator|(Small a, Small b) { return Small(int(a) | int(b)); }
__device__ int which(int) { return 1; }
__device__ int which(unsigned) { return 2; }
__device__ int which(long long) { return 3; }
__device__ int which(float) { return 4; }
__device__ int which(const int*) { return 5; }
__device__ int which(const void*) { return 6; }
__device__ int which(bool) { return 7; }
__device__ int which(char) { return 8; }
__device__ int next(int& counter) { return ++counter; }
__device__ int twice(int x) { return 2 * x; }
__device__ int square(int x) { return x * x; }
__device__ int (*const steps[])(int) = {twice, square};
__device__ int scaled(int x, int by = 3, int plus = sizeof(short));
__device__ int scaled(int value, int factor, int offset) { return value * factor + offset; }
__device__ const char* const words[] = {"one", "th" "ree"};
__constant__ const short squares[2][2] = {{0, 1}, {4, -9}};

struct Flags { unsigned a : 3; int b : 5; unsigned : 0; bool c : 1; unsigned long long d : 40; };
#pragma pack(push, 1)
struct Packed { char tag; int value; short pair[2]; };
#pragma pack(pop)
union Bits { float real; unsigned whole; struct { unsigned short low, high; }; };

TEST {
    const unsigned char byte = 200 * one;
    CHECK(byte + byte == 400 && (signed char)byte == -56 && (unsigned char)(byte << 1) == 144 && ~byte == -201);
    CHECK(!(-one < 1u) && -one < 1ll && -1ll * one < 1u && !(-1ll * one < 1ul));
    CHECK(-7 * one / 2 == -3 && -7 * one % 2 == -1 && -8 * one >> 1 == -4 && 1ull << (39 + one) == wide);
    short narrow = 32767;
    narrow += one;
    CHECK(narrow == -32768 && (narrow /= 2.5f, narrow == -13107));
    CHECK(bool(0.5f * one) && int(-2.9f * one) == -2 && float(4294967295u * one) == 4294967296.0f);
    CHECK(which(narrow) == 1 && which(byte + 0u) == 2 && which(blue) == 1 && which('a') == 8 && which(+'a') == 1);
    CHECK(which(&one) == 5 && which(&narrow) == 6 && which(one > 0) == 7 && which(one ? 1 : 2.0f) == 4 && which("") == 6);
    CHECK(blue == 6 && sizeof(Small) == 1 && (Small(one) | Small::high) == Small(201) && Small::low < Small::high);
    CHECK(scaled(one) == 5 && scaled(one, 4) == 6);
    CHECK(steps[one](5) == 25 && (*steps[one - 1])(5) == 10 && (one ? twice : square)(7) == 14);
    int (*const written)(int) = [](int x) { return x + 3; };
    asm volatile("" ::: "memory");
    CHECK((one ? written : square)(7) == 10);
    CHECK(words[one][2] == 'r' && sizeof "a\0b" == 4 && squares[one][one] == -9 && '\377' == -1);

    int a = 1, b = 2, counter = 0;
    (one ? a : b) += 10;
    CHECK(a == 11 && b == 2 && (a = b = 7, a + b == 14));
    const int order[] = {counter, next(counter), counter, next(counter)};
    CHECK(order[0] == 0 && order[1] == 1 && order[2] == 1 && order[3] == 2 && sizeof order == 16);
    CHECK((one || next(counter)) && !(!one && next(counter)) && sizeof next(counter) == 4 && counter == 2);
    int cells[3][4] = {};
    int(*row)[4] = cells + one;
    2[*row] = 9;
    CHECK(cells[1][2] == 9 && &cells[2][1] - &cells[0][3] == 6 && row + 1 > row && (char*)(row + 1) - (char*)cells == 32);

    Flags flags = {9u * one, -3, true, 1ull << 39};
    flags.b += 20 * one;
    CHECK(flags.a == 1 && flags.b == -15 && flags.c && flags.d >> 39 == 1 && sizeof(Flags) == 16);
    Packed packed[2] = {{'a', 1, {2, 3}}, {'b', 0x12345678 * one, {4, -5}}};
    packed[one].value += packed[one].pair[one];
    CHECK(sizeof(Packed) == 9 && offsetof(Packed, pair[1]) == 7 && packed[one].value == 0x12345673);
    Bits bits = {1.0f * one};
    CHECK(bits.whole == 0x3f800000 && bits.high == 0x3f80 && bits.low == 0);
}
