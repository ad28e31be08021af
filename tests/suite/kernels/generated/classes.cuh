// No object is ever made, since its constructor may belong to the host.
template <class T> struct Room { alignas(32) unsigned char bytes[sizeof(T)]; };
template <class T, class Find> __host__ __device__ unsigned offset_of(Find find) {
    Room<T> room;
    return find((T*)room.bytes) - (char*)room.bytes;
}
template <class T, class Base> __host__ __device__ unsigned base_offset() {
    return offset_of<T>([](T* p) { return (char*)static_cast<Base*>(p); });
}
template <class T, class Change> __host__ __device__ unsigned bytes_after(Change change) {
    Room<T> room = {};
    change((T*)room.bytes);
    unsigned hash = 0;
    for (unsigned char byte : room.bytes) hash = hash * 33 + byte;
    return hash;
}
