#include "check.h"

template <class A, class B> struct Both {
    A first;
    B second;
    __device__ Both(A first, B second) : first(first), second(second) {}
};
template <class T> struct Box {
    T held;
};
template <class T> __device__ Box(T*) -> Box<const T*>;

struct Point {
    int x, y;
    __device__ int sum() const { return x + y; }
    __device__ int product() const { return x * y; }
    bool operator==(const Point&) const = default;
};

__device__ constexpr unsigned long long operator""_k(unsigned long long count) { return count << 10; }

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual int sides() const { return 0; }
    __device__ virtual ~Shape() {}
};
struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
    __device__ int sides() const override { return 4; }
};
struct Disc : Shape {
    __device__ int area() const override { return 3; }
};

template <class T>
concept Summing = requires(T value) { value.sum(); };
__device__ int measure(Summing auto value) { return value.sum(); }
template <class T>
    requires(!Summing<T>)
__device__ int measure(T) {
    return -1;
}
__device__ consteval int cube(int x) { return x * x * x; }

TEST {
    const Both both(one, 2.5f);
    const Box box{&one};
    CHECK(both.second == 2.5f && sizeof both.first == sizeof(int) && *box.held == 1);

    Point point{.x = 3, .y = 4 * one};
    int Point::*const axis = threadIdx.x % 2 ? &Point::y : &Point::x;
    int (Point::*const method)() const = threadIdx.x % 2 ? &Point::sum : &Point::product;
    CHECK(point.*axis == 3 + threadIdx.x % 2 && ((&point)->*method)() == (threadIdx.x % 2 ? 7 : 12));
    CHECK(point == Point{3, 4} && point != Point{4, 3});

    CHECK(2_k == 2048 && cube(3) == 27);

    const Square square(5 * one);
    const Disc disc;
    const Shape& shape = threadIdx.x % 2 ? static_cast<const Shape&>(square) : disc;
    CHECK(shape.area() + shape.sides() == (threadIdx.x % 2 ? 29 : 3));
    CHECK(measure(point) == 7 && measure(one) == -1);
}
