template <class T> __device__ T saturated(int level) { return level > 255 ? 255 : level; }

__global__ void brighten(uchar4* pixels, const unsigned* order, int gain) {
    uchar4 pixel = pixels[order[threadIdx.x]];
    pixel.x = saturated<unsigned char>(pixel.x + gain);
    pixels[order[threadIdx.x]] = pixel;
}
