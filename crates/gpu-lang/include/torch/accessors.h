// How a kernel indexes a tensor. The layouts are PyTorch's, so the host can fill them as it does for PyTorch.
namespace at {

template <class T> struct DefaultPtrTraits {
    typedef T* PtrType;
};
template <class T> struct RestrictPtrTraits {
    typedef T* PtrType;
};

#define __GPU_TORCH_ACCESSOR \
    __device__ T* data() const { return data_; } \
    __device__ Index size(Index axis) const { return sizes_[axis]; } \
    __device__ Index stride(Index axis) const { return strides_[axis]; } \
    __device__ decltype(auto) operator[](Index index) const { \
        if constexpr (Rank == 1) return data_[strides_[0] * index]; \
        else return TensorAccessor<T, Rank - 1, Traits, Index>(data_ + strides_[0] * index, sizes_ + 1, strides_ + 1); \
    }

template <class T, size_t Rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct TensorAccessor {
    T* data_;
    const Index *sizes_, *strides_;
    __device__ TensorAccessor(T* data, const Index* sizes, const Index* strides)
        : data_(data), sizes_(sizes), strides_(strides) {}
    __GPU_TORCH_ACCESSOR
};

template <class T, size_t Rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct GenericPackedTensorAccessor {
    T* data_;
    Index sizes_[Rank], strides_[Rank];
    __GPU_TORCH_ACCESSOR
};
template <class T, size_t Rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, Rank, Traits, int32_t>;
template <class T, size_t Rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, Rank, Traits, int64_t>;
template <class T, size_t Rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, Rank, Traits, Index>;

namespace cuda {
namespace detail {

#define MAX_TENSORINFO_DIMS 25
template <class T, class Index> struct TensorInfo {
    T* data;
    Index sizes[MAX_TENSORINFO_DIMS], strides[MAX_TENSORINFO_DIMS];
    int dims;
};

// A `Rank` of -1 stands for the tensor's own.
template <class T, class Index, int Rank> struct IndexToOffset {
    __device__ static Index get(Index position, const TensorInfo<T, Index>& tensor) {
        Index offset = 0;
        for (int axis = (Rank < 0 ? tensor.dims : Rank) - 1; axis > 0; axis--) {
            offset += position % tensor.sizes[axis] * tensor.strides[axis];
            position /= tensor.sizes[axis];
        }
        return offset + position * tensor.strides[0];
    }
};

constexpr int CUDA_NUM_THREADS = 1024;

}  // namespace detail
}  // namespace cuda
}  // namespace at
