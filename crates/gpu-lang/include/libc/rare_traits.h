// The parts of <type_traits> and <utility> that few kernels use.
#include <type_traits>
namespace std {

template <class Void, class T, class... A> struct __can_construct : false_type {};
template <class T, class... A>
struct __can_construct<void_t<decltype(::new (declval<void*>()) T(declval<A>()...))>, T, A...> : true_type {};
template <class T, class... A> struct is_constructible : __can_construct<void, T, A...> {};
template <class T, class... A> constexpr bool is_constructible_v = is_constructible<T, A...>::value;
template <class T, class U, class = void> struct __can_assign : false_type {};
template <class T, class U> struct __can_assign<T, U, void_t<decltype(declval<T>() = declval<U>())>> : true_type {};
__GPU_RELATION(is_assignable, __can_assign<T, U>::value)
__GPU_PREDICATE(is_default_constructible, is_constructible_v<T>)
__GPU_PREDICATE(is_copy_constructible, is_constructible_v<T, const T&>)
__GPU_PREDICATE(is_move_constructible, is_constructible_v<T, T&&>)
__GPU_PREDICATE(is_copy_assignable, is_assignable_v<T&, const T&>)
__GPU_PREDICATE(is_move_assignable, is_assignable_v<T&, T&&>)

template <class T> struct rank : integral_constant<size_t, 0> {};
template <class T, size_t N> struct rank<T[N]> : integral_constant<size_t, 1 + rank<T>::value> {};
__GPU_SHORT_VALUE(rank)
template <class T, unsigned Axis = 0> struct extent : integral_constant<size_t, 0> {};
template <class T, size_t N, unsigned Axis>
struct extent<T[N], Axis> : integral_constant<size_t, Axis == 0 ? N : extent<T, Axis ? Axis - 1 : 0>::value> {};
template <class T, unsigned Axis = 0> constexpr size_t extent_v = extent<T, Axis>::value;
__GPU_TRANSFORM(remove_all_extents, T)
template <class T, size_t N> struct remove_all_extents<T[N]> : remove_all_extents<T> {};

template <size_t Size, size_t Alignment = 16> struct aligned_storage {
    struct type {
        alignas(Alignment) unsigned char __bytes[Size];
    };
};
template <size_t Size, size_t Alignment = 16> using aligned_storage_t = typename aligned_storage<Size, Alignment>::type;

template <class Enum> __device__ constexpr underlying_type_t<Enum> to_underlying(Enum value) {
    return static_cast<underlying_type_t<Enum>>(value);
}

}  // namespace std
