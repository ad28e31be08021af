// The driver API and NVRTC's, on loaded.cu and on a source that is made here.
#include <cuda.h>
#include <nvrtc.h>

#include "expect.h"

int calls_of(CUmodule module) {
    CUdeviceptr address;
    int calls;
    OK(cuModuleGetGlobal(&address, 0, module, "calls"));
    OK(cuMemcpyDtoH(&calls, address, sizeof calls));
    return calls;
}

void launches_from_a_file() {
    CUmodule module, twin;
    CUfunction scale, missing;
    EXPECT(cuModuleLoad(&module, "missing.fatbin") == CUDA_ERROR_FILE_NOT_FOUND);
    OK(cuModuleLoad(&module, "loaded.fatbin"));
    OK(cuModuleLoad(&twin, "loaded.fatbin"));
    OK(cuModuleGetFunction(&scale, module, "scale"));
    EXPECT(cuModuleGetFunction(&missing, module, "missing") == CUDA_ERROR_NOT_FOUND);

    struct {
        char step;
        double factor;
        CUdeviceptr items;
    } packed = {2, 3.0, 0};
    OK(cuMemAlloc(&packed.items, 2 * sizeof(int)));
    OK(cuMemsetD32(packed.items, 5, 2));
    void* arguments[] = {&packed.step, &packed.factor, &packed.items};
    OK(cuLaunchKernel(scale, 1, 1, 1, 2, 1, 1, 0, 0, arguments, 0));
    size_t size = sizeof packed;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    OK(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, 0, 0, extra));
    size--;
    EXPECT(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, 0, 0, extra) == CUDA_ERROR_INVALID_VALUE);
    int items[2];
    OK(cuMemcpyDtoH(items, packed.items, sizeof items));
    EXPECT(items[0] == 45 && items[1] == 15);
    EXPECT(calls_of(module) == 4 && calls_of(twin) == 0);

    OK(cuModuleUnload(module));
    EXPECT(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0) == CUDA_ERROR_INVALID_HANDLE);
    OK(cuMemFree(packed.items));
}

void samples_an_array() {
    const unsigned char texels[] = {0, 0, 0, 255};
    const CUDA_ARRAY_DESCRIPTOR description = {2, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1};
    CUDA_RESOURCE_DESC resource = {};
    OK(cuArrayCreate(&resource.res.array.hArray, &description));
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = texels;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = resource.res.array.hArray;
    copy.srcPitch = copy.WidthInBytes = copy.Height = 2;
    OK(cuMemcpy2D(&copy));
    const CUDA_TEXTURE_DESC sampling = {};
    CUtexObject texture;
    OK(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));

    CUmodule module;
    CUfunction sample;
    OK(cuModuleLoad(&module, "loaded.fatbin"));
    OK(cuModuleGetFunction(&sample, module, "sample"));
    OnDevice<float> out({0});
    void* arguments[] = {&texture, &out.items};
    OK(cuLaunchKernel(sample, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0));
    EXPECT(out.is({1}));
    OK(cuTexObjectDestroy(texture));
    OK(cuArrayDestroy(copy.dstArray));
}

std::string text_of(nvrtcProgram program, decltype(nvrtcGetPTXSize) get_size, decltype(nvrtcGetPTX) get) {
    size_t size;
    OK(get_size(program, &size));
    std::string text(size, '?');
    OK(get(program, &text[0]));
    return text;
}

void compiles_while_it_runs() {
    const char* source = "#include <two.h>\ntemplate <class T> __global__ void set(T* out) { *out = TWO * FACTOR; }";
    const char *header = "#define TWO 2", *header_name = "two.h";
    const char* options[] = {"--gpu-architecture=sm_80", "-D FACTOR=21", "--no-such-option"};
    nvrtcProgram program;
    OK(nvrtcCreateProgram(&program, source, "set.cu", 1, &header, &header_name));
    OK(nvrtcAddNameExpression(program, "&set<int>"));
    EXPECT(nvrtcCompileProgram(program, 3, options) == NVRTC_ERROR_INVALID_OPTION);
    EXPECT(nvrtcCompileProgram(program, 1, options) == NVRTC_ERROR_COMPILATION);
    EXPECT(strstr(text_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str(), "FACTOR"));
    OK(nvrtcCompileProgram(program, 2, options));

    CUmodule module;
    CUfunction set;
    const char* name;
    OK(cuModuleLoadData(&module, text_of(program, nvrtcGetPTXSize, nvrtcGetPTX).c_str()));
    OK(nvrtcGetLoweredName(program, "&set<int>", &name));
    OK(cuModuleGetFunction(&set, module, name));
    OK(nvrtcDestroyProgram(&program));
    OnDevice<int> out({0});
    void* arguments[] = {&out.items};
    OK(cuLaunchKernel(set, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0));
    EXPECT(out.is({42}));
}

int main() {
    CUcontext outer, inner, current;
    OK(cuInit(0));
    EXPECT(cuCtxCreate(&outer, 0, 99) == CUDA_ERROR_INVALID_DEVICE);
    OK(cuCtxCreate(&outer, 0, 0));
    OK(cuCtxCreate(&inner, 0, 0));
    OK(cuCtxDestroy(inner));
    OK(cuCtxGetCurrent(&current));
    EXPECT(current == outer && outer != inner);
    launches_from_a_file();
    samples_an_array();
    compiles_while_it_runs();
    return passed();
}
