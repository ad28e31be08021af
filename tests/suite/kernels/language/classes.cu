#include "check.h"

namespace geometry {
struct Point {
    int x = 1, y = x + 1;
    __device__ Point& operator+=(const Point& other) { return x += other.x, y += other.y, *this; }
    __device__ int operator[](int axis) const { return axis ? y : x; }
    __device__ int& operator[](int axis) { return axis ? y : x; }
    __device__ friend Point operator+(Point a, const Point& b) { return a += b; }
    __device__ int length() const;
    static constexpr int axes = 2;
    static const int origin;
};
const int Point::origin = 40;
__device__ int Point::length() const { return abs(x) + abs(y) + axes - 2; }
__device__ int dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
}  // namespace geometry

struct Counted {
    int copies, moves;
    __device__ Counted() : Counted(0, 0) {}
    __device__ Counted(int copies, int moves) : copies(copies), moves(moves) {}
    __device__ Counted(const Counted& other) : copies(other.copies + 1), moves(other.moves) {}
    __device__ Counted(Counted&& other) : copies(other.copies), moves(other.moves + 1) {}
    __device__ Counted& operator=(const Counted& other) { return copies = other.copies + 10, *this; }
};
struct Holder { Counted pair[2]; int plain; };
__device__ Counted passed_on(Counted value) { return Counted(static_cast<Counted&&>(value)); }

struct Empty {};
struct Left { int left; char tail; __device__ Left(int left) : left(left), tail(1) {} __device__ int name() { return 1; } };
struct Right { short right = 7; __device__ int get() const { return right; } };
struct Both : Empty, Left, Right {
    using Left::Left;
    char last = 9;
    __device__ int name() { return 10 + Left::name(); }
};

struct Metres {
    float value;
    __device__ Metres(float value) : value(value) {}
    __device__ operator float() const { return value; }
    __device__ explicit operator bool() const { return value > 1; }
};
struct Cursor {
    const int* at;
    __device__ int operator*() const { return *at; }
    __device__ Cursor& operator++() { return at += 2, *this; }
    __device__ Cursor operator++(int) { return Cursor{(at += 2) - 2}; }
    __device__ bool operator!=(Cursor other) const { return at < other.at; }
};
struct Evens {
    int values[4];
    __device__ Cursor begin() const { return {values}; }
    __device__ Cursor end() const { return {values + 4}; }
};
struct Handle { Right* target; __device__ Right* operator->() const { return target; } };
struct Anchored { const Anchored* self; __device__ Anchored() : self(this) {} __device__ Anchored(const Anchored&) : self(nullptr) {} };
__device__ Anchored anchored(bool first) { return first ? Anchored() : Anchored(); }
struct Cells {
    int* first;
    __device__ operator int*() { return first; }
    __device__ operator const int*() const { return first + 1; }
};
struct Accumulator {
    int total;
    __device__ void add_twice(int x) { auto add = [this](int y) { total += y; }; add(x), [&] { add(x); }(); }
};

TEST {
    geometry::Point p, q{3 * one};
    p[1] += 5;
    CHECK((p + q)[1] == 11 && dot(p, q) == 31 && q.length() == 7 && q.origin == 40);
    auto [x, y] = p;
    auto& [same_x, same_y] = p;
    x = 50, same_y = 60;
    CHECK(p.x == same_x && x == 50 && y == 7 && p.y == 60);

    Counted first;
    const Counted second = passed_on(first);
    CHECK(second.copies == 1 && second.moves == 1);
    Holder holder{{first, Counted(5 * one, 0)}}, copy = holder;
    CHECK(holder.pair[0].copies == 1 && holder.plain == 0 && copy.pair[1].copies == 6);
    holder = copy;
    CHECK(holder.pair[1].copies == 16);
    const Anchored anchor = anchored(one);
    CHECK(anchor.self == &anchor);

    Both both(4 * one);
    Right* right = &both;
    CHECK(sizeof(Both) == 12 && (char*)right - (char*)&both == 6 && static_cast<Both*>(right)->last == 9);
    CHECK(both.get() == 7 && both.name() == 11 && both.Left::name() == 1 && Handle{right}->get() == 7);
    static_cast<Left&>(both) = Left(8);
    CHECK(both.left == 8 && both.right == 7);

    const Metres short_way = 0.5f * one;
    CHECK(short_way * 4 == 2 && !short_way && int(Metres(3)) == 3 && fmaxf(short_way, 0) == 0.5f);
    const Evens evens = {{1, 2, 30 * one, 4}};
    int sum = 0;
    for (int value : evens) sum += value;
    Cursor cursor = evens.begin();
    CHECK(sum == 31 && *cursor++ == 1 && *cursor == 30);

    int pair[2] = {3, 4};
    CHECK(Cells{pair}[one - 1] == 3 && *static_cast<const Cells&>(Cells{pair}) == 4);

    Accumulator accumulator{};
    accumulator.add_twice(3 * one);
    const int size = 3;
    auto counter = [count = 10, sum]() mutable { int spare[size] = {1}; return ++count + sum++ + spare[0]; };
    counter();
    CHECK(accumulator.total == 6 && counter() == 45 && sum == 31);
}
