// Thrust's pointers and iterators. An algorithm turns each into a view, which is what a kernel gets.
#pragma once
#include <iterator>

namespace __gpu_cc {

// Where an iterator's items are. One that computes them suits either side.
enum memory { anywhere = 0, on_host = 1, on_device = 2 };

template <class It, class = void> constexpr int memory_of = anywhere;
template <class It>
constexpr int
    memory_of<It, std::void_t<decltype(*std::declval<It&>()), decltype(std::declval<It&>() - std::declval<It&>())>> =
        on_host;

// Any other iterator is its own view.
template <class It> auto view_of(const It& iterator, int) -> decltype(iterator.__view()) { return iterator.__view(); }
template <class It> It view_of(const It& iterator, long) { return iterator; }
template <class It> auto view_of(const It& iterator) { return view_of(iterator, 0); }
template <class It> using view_type = decltype(view_of(std::declval<It>()));

template <class It, class = void> struct memory_trait : std::integral_constant<int, memory_of<It>> {};
template <class It>
struct memory_trait<It, std::void_t<decltype(It::__memory)>> : std::integral_constant<int, It::__memory> {};
template <class... It> constexpr int memories = (anywhere | ... | memory_trait<std::decay_t<It>>::value);

// The arithmetic of an iterator whose position is `__at`.
template <class Self, class Item> struct random_access {
    using iterator_category = std::random_access_iterator_tag;
    using value_type = std::remove_cv_t<Item>;
    using difference_type = ptrdiff_t;
    using pointer = void;
    using reference = Item;

    Self& operator+=(ptrdiff_t steps) { return self().__at += steps, self(); }
    Self& operator-=(ptrdiff_t steps) { return *this += -steps; }
    Self& operator++() { return *this += 1; }
    Self& operator--() { return *this -= 1; }
    Self operator++(int) { return ++*this - 1; }
    Self operator--(int) { return --*this + 1; }
    friend Self operator+(Self iterator, ptrdiff_t steps) { return iterator += steps; }
    friend Self operator+(ptrdiff_t steps, Self iterator) { return iterator += steps; }
    friend Self operator-(Self iterator, ptrdiff_t steps) { return iterator -= steps; }
    friend ptrdiff_t operator-(const Self& a, const Self& b) { return a.__at - b.__at; }
    friend bool operator==(const Self& a, const Self& b) { return a.__at == b.__at; }
    friend bool operator!=(const Self& a, const Self& b) { return a.__at != b.__at; }
    friend bool operator<(const Self& a, const Self& b) { return a.__at < b.__at; }
    friend bool operator>(const Self& a, const Self& b) { return a.__at > b.__at; }
    friend bool operator<=(const Self& a, const Self& b) { return a.__at <= b.__at; }
    friend bool operator>=(const Self& a, const Self& b) { return a.__at >= b.__at; }

private:
    Self& self() { return static_cast<Self&>(*this); }
};

// An iterator along a view.
template <class Self, class View, int Memory> struct along : random_access<Self, item_of<View>> {
    static constexpr int __memory = Memory;
    View __whole;
    place __at = 0;

    explicit along(View whole) : __whole(whole) {}
    shifted_view<View> __view() const { return {__whole, __at, 1}; }
    decltype(auto) operator[](ptrdiff_t i) const {
        if constexpr (Memory & on_device) return fetch<true>(__whole, __at + i);
        else return View(__whole)[__at + i];
    }
    decltype(auto) operator*() const { return (*this)[0]; }
};

}  // namespace __gpu_cc

namespace thrust {

template <class T> class device_ptr;

template <class T> class device_reference {
    T* __item;

public:
    using value_type = std::remove_cv_t<T>;
    explicit device_reference(T* item) : __item(item) {}
    device_reference(const device_reference&) = default;
    operator value_type() const { return __gpu_cc::fetch<true>(__item, 0); }
    device_ptr<T> operator&() const { return device_ptr<T>(__item); }
    device_reference& operator=(const value_type& value) {
        __gpu_cc::check(cudaMemcpy(__item, &value, sizeof value, cudaMemcpyHostToDevice));
        return *this;
    }
    device_reference& operator=(const device_reference& other) { return *this = value_type(other); }
    device_reference& operator+=(const value_type& term) { return *this = value_type(*this) + term; }
    device_reference& operator-=(const value_type& term) { return *this = value_type(*this) - term; }
    device_reference& operator*=(const value_type& factor) { return *this = value_type(*this) * factor; }
    device_reference& operator/=(const value_type& divisor) { return *this = value_type(*this) / divisor; }
};

template <class T> class device_ptr : public __gpu_cc::random_access<device_ptr<T>, T> {
public:
    static constexpr int __memory = __gpu_cc::on_device;
    T* __at;

    device_ptr(std::nullptr_t = nullptr) : __at(nullptr) {}
    template <class U> explicit device_ptr(U* raw) : __at(static_cast<T*>(raw)) {}
    template <class U> device_ptr(const device_ptr<U>& other) : __at(static_cast<T*>(other.get())) {}
    T* get() const { return __at; }
    T* __view() const { return __at; }
    explicit operator bool() const { return __at; }
    auto operator*() const { return device_reference<T>(__at); }
    auto operator[](ptrdiff_t i) const { return device_reference<T>(__at + i); }
};

template <class T> device_ptr<T> device_pointer_cast(T* raw) { return device_ptr<T>(raw); }
template <class T> T* raw_pointer_cast(device_ptr<T> pointer) { return pointer.get(); }
template <class T> T* raw_pointer_cast(T* pointer) { return pointer; }
template <class T> device_ptr<T> device_malloc(size_t count) {
    T* items;
    __gpu_cc::check(cudaMalloc(&items, count * sizeof(T)));
    return device_ptr<T>(items);
}
inline device_ptr<void> device_malloc(size_t bytes) { return device_malloc<char>(bytes); }
template <class T> void device_free(device_ptr<T> pointer) { __gpu_cc::check(cudaFree(pointer.get())); }

template <class T>
struct counting_iterator : __gpu_cc::along<counting_iterator<T>, __gpu_cc::counting_view<T>, __gpu_cc::anywhere> {
    // Its position is its value's whole part, so that any two can be compared.
    explicit counting_iterator(T first = 0) : counting_iterator::along({T(first - T(__gpu_cc::place(first))), 1}) {
        this->__at = first;
    }
};
template <class T>
struct constant_iterator : __gpu_cc::along<constant_iterator<T>, __gpu_cc::constant_view<T>, __gpu_cc::anywhere> {
    explicit constant_iterator(T value = T()) : constant_iterator::along({value}) {}
};
template <class = void>
struct discard_iterator : __gpu_cc::along<discard_iterator<>, __gpu_cc::discard_view, __gpu_cc::anywhere> {
    discard_iterator() : discard_iterator::along({}) {}
};

// An iterator that is made of others. Its position is that of the first, so that two of them can be compared.
template <class Self, class View, int Memory, class First>
struct __adaptor : __gpu_cc::random_access<Self, __gpu_cc::item_of<View>> {
    static constexpr int __memory = Memory;
    First __at;
    explicit __adaptor(First first) : __at(first) {}
    First base() const { return __at; }
    decltype(auto) operator[](ptrdiff_t i) const {
        View view = static_cast<const Self&>(*this).__view();
        if constexpr (Memory & __gpu_cc::on_device) return __gpu_cc::fetch<true>(view, i);
        else return view[i];
    }
    decltype(auto) operator*() const { return (*this)[0]; }
};

template <class Function, class It, class... Unused>
struct transform_iterator
    : __adaptor<
          transform_iterator<Function, It, Unused...>, __gpu_cc::transform_view<__gpu_cc::view_type<It>, Function>,
          __gpu_cc::memories<It>, It> {
    Function __function;
    transform_iterator(It base, Function function = Function())
        : transform_iterator::__adaptor(base), __function(function) {}
    __gpu_cc::transform_view<__gpu_cc::view_type<It>, Function> __view() const {
        return {__gpu_cc::view_of(this->__at), __function};
    }
};

template <class It, class Places>
struct permutation_iterator : __adaptor<
                                  permutation_iterator<It, Places>,
                                  __gpu_cc::permutation_view<__gpu_cc::view_type<It>, __gpu_cc::view_type<Places>>,
                                  __gpu_cc::memories<It, Places>, Places> {
    It __items;
    permutation_iterator(It items, Places places) : permutation_iterator::__adaptor(places), __items(items) {}
    __gpu_cc::permutation_view<__gpu_cc::view_type<It>, __gpu_cc::view_type<Places>> __view() const {
        return {__gpu_cc::view_of(__items), __gpu_cc::view_of(this->__at)};
    }
};

// The position of several iterators that move together.
template <class... It> struct __zipped {
    tuple<It...> all;
    void operator+=(ptrdiff_t steps) {
        std::apply([=](It&... each) { ((each += steps), ...); }, all.__tie());
    }
    ptrdiff_t operator-(const __zipped& other) const { return get<0>(all) - get<0>(other.all); }
    bool operator==(const __zipped& other) const { return *this - other == 0; }
    bool operator!=(const __zipped& other) const { return *this - other != 0; }
    bool operator<(const __zipped& other) const { return *this - other < 0; }
};
template <class Tuple> struct zip_iterator;
template <class... It>
struct zip_iterator<tuple<It...>> : __adaptor<
                                        zip_iterator<tuple<It...>>, __gpu_cc::zip_view<__gpu_cc::view_type<It>...>,
                                        __gpu_cc::memories<It...>, __zipped<It...>> {
    zip_iterator(tuple<It...> all) : zip_iterator::__adaptor({all}) {}
    const tuple<It...>& get_iterator_tuple() const { return this->__at.all; }
    __gpu_cc::zip_view<__gpu_cc::view_type<It>...> __view() const {
        return {std::apply(
            [](const It&... each) { return thrust::make_tuple(__gpu_cc::view_of(each)...); }, this->__at.all.__tie())};
    }
};

// The position of an iterator that moves backwards.
template <class It> struct __reversed {
    It after;
    void operator+=(ptrdiff_t steps) { after -= steps; }
    ptrdiff_t operator-(const __reversed& other) const { return other.after - after; }
    bool operator==(const __reversed& other) const { return after == other.after; }
    bool operator!=(const __reversed& other) const { return after != other.after; }
    bool operator<(const __reversed& other) const { return other.after < after; }
};
template <class It>
struct reverse_iterator : __adaptor<
                              reverse_iterator<It>, __gpu_cc::shifted_view<__gpu_cc::view_type<It>>,
                              __gpu_cc::memories<It>, __reversed<It>> {
    explicit reverse_iterator(It after) : reverse_iterator::__adaptor({after}) {}
    It base() const { return this->__at.after; }
    __gpu_cc::shifted_view<__gpu_cc::view_type<It>> __view() const { return {__gpu_cc::view_of(base()), -1, -1}; }
};

template <class T> counting_iterator<T> make_counting_iterator(T first) { return counting_iterator<T>(first); }
template <class T> constant_iterator<T> make_constant_iterator(T value) { return constant_iterator<T>(value); }
inline discard_iterator<> make_discard_iterator() { return {}; }
template <class It> reverse_iterator<It> make_reverse_iterator(It after) { return reverse_iterator<It>(after); }
template <class It, class Function>
transform_iterator<Function, It> make_transform_iterator(It base, Function function) {
    return {base, function};
}
template <class It, class Places> permutation_iterator<It, Places> make_permutation_iterator(It items, Places places) {
    return {items, places};
}
template <class... It> zip_iterator<tuple<It...>> make_zip_iterator(tuple<It...> all) { return all; }
template <class... It> zip_iterator<tuple<It...>> make_zip_iterator(It... all) { return thrust::make_tuple(all...); }

using std::advance;
using std::distance;
using std::iterator_traits;
template <class It> struct iterator_difference {
    using type = typename iterator_traits<It>::difference_type;
};
template <class It> struct iterator_value {
    using type = typename iterator_traits<It>::value_type;
};

}  // namespace thrust
