// Thrust's containers.
#pragma once
#include <vector>

namespace thrust {

template <class T> class device_vector;

template <class T> class host_vector : public std::vector<T> {
public:
    using std::vector<T>::vector;
    host_vector() = default;
    host_vector(const std::vector<T>& other) : std::vector<T>(other) {}
    template <class U> host_vector(const device_vector<U>& other) : host_vector(other.begin(), other.end()) {}
    template <class It, class = std::enable_if_t<(__own::memories<It> & __own::on_device) != 0>>
    host_vector(It first, It last) : std::vector<T>(last - first) {
        thrust::copy(first, last, this->begin());
    }

    // The standard one would fetch a device's items one by one.
    template <class It, class = std::enable_if_t<!std::is_arithmetic_v<It>>> void assign(It first, It last) {
        *this = host_vector(first, last);
    }
    void assign(size_t count, const T& value) { std::vector<T>::assign(count, value); }
};

template <class T> class device_vector {
    T* __items = nullptr;
    size_t __size = 0, __capacity = 0;

public:
    using value_type = T;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using reference = device_reference<T>;
    using pointer = device_ptr<T>;
    using iterator = device_ptr<T>;
    using const_iterator = device_ptr<const T>;

    device_vector() = default;
    explicit device_vector(size_t count, const T& value = T()) { resize(count, value); }
    template <class It, class = std::enable_if_t<!std::is_arithmetic_v<It>>> device_vector(It first, It last) {
        assign(first, last);
    }
    device_vector(std::initializer_list<T> items) { assign(items.begin(), items.end()); }
    template <class U> device_vector(const std::vector<U>& other) { assign(other.begin(), other.end()); }
    template <class U> device_vector(const device_vector<U>& other) { assign(other.begin(), other.end()); }
    device_vector(const device_vector& other) { assign(other.begin(), other.end()); }
    device_vector(device_vector&& other) noexcept { swap(other); }
    device_vector& operator=(device_vector other) { return swap(other), *this; }
    ~device_vector() {
        if (__items) cudaFree(__items);
    }

    size_t size() const { return __size; }
    size_t capacity() const { return __capacity; }
    bool empty() const { return __size == 0; }
    iterator data() { return iterator(__items); }
    iterator begin() { return data(); }
    iterator end() { return data() + __size; }
    const_iterator data() const { return const_iterator(__items); }
    const_iterator begin() const { return data(); }
    const_iterator end() const { return data() + __size; }
    const_iterator cbegin() const { return begin(); }
    const_iterator cend() const { return end(); }
    auto rbegin() const { return thrust::make_reverse_iterator(end()); }
    auto rend() const { return thrust::make_reverse_iterator(begin()); }
    auto rbegin() { return thrust::make_reverse_iterator(end()); }
    auto rend() { return thrust::make_reverse_iterator(begin()); }
    reference operator[](size_t i) { return begin()[i]; }
    reference front() { return begin()[0]; }
    reference back() { return end()[-1]; }
    auto operator[](size_t i) const { return begin()[i]; }
    auto front() const { return begin()[0]; }
    auto back() const { return end()[-1]; }

    void swap(device_vector& other) noexcept {
        std::swap(__items, other.__items);
        std::swap(__size, other.__size);
        std::swap(__capacity, other.__capacity);
    }
    void reserve(size_t count) {
        if (count <= __capacity) return;
        if (count > size_t(-1) / sizeof(T)) throw std::bad_alloc();
        device_vector larger;
        larger.__items = device_malloc<T>(count).get();
        larger.__capacity = count;
        larger.__size = __size;
        __own::assign<true>(larger.__items, __items, __size);
        swap(larger);
    }
    void resize(size_t count, const T& value = T()) {
        if (count > __capacity) reserve(std::max(count, 2 * __capacity));
        if (count > __size) thrust::fill_n(device, __items + __size, count - __size, value);
        __size = count;
    }
    template <class It, class = std::enable_if_t<!std::is_arithmetic_v<It>>> void assign(It first, It last) {
        const size_t count = std::distance(first, last);
        reserve(count);
        thrust::copy(first, last, begin());
        __size = count;
    }
    void assign(size_t count, const T& value) {
        clear();
        resize(count, value);
    }
    void push_back(const T& value) { resize(__size + 1, value); }
    void pop_back() { __size--; }
    void clear() { __size = 0; }
    void shrink_to_fit() { device_vector(*this).swap(*this); }
    iterator erase(iterator first, iterator last) {
        __size = __write_later<true>(first, last.get(), end() - last) - begin();
        return first;
    }

    friend bool operator==(const device_vector& a, const device_vector& b) {
        return a.size() == b.size() && thrust::equal(a.begin(), a.end(), b.begin());
    }
    friend bool operator!=(const device_vector& a, const device_vector& b) { return !(a == b); }
};

}  // namespace thrust
