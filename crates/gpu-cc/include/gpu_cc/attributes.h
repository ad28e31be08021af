// What a device says of itself.
#pragma once

// Each attribute's name, its number, and its place among the properties.
#define __GPU_CC_ATTRIBUTES(X) \
    X(MaxThreadsPerBlock, 1, maxThreadsPerBlock) \
    X(MaxBlockDimX, 2, maxThreadsDim[0]) \
    X(MaxBlockDimY, 3, maxThreadsDim[1]) \
    X(MaxBlockDimZ, 4, maxThreadsDim[2]) \
    X(MaxGridDimX, 5, maxGridSize[0]) \
    X(MaxGridDimY, 6, maxGridSize[1]) \
    X(MaxGridDimZ, 7, maxGridSize[2]) \
    X(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock) \
    X(TotalConstantMemory, 9, totalConstMem) \
    X(WarpSize, 10, warpSize) \
    X(MaxPitch, 11, memPitch) \
    X(MaxRegistersPerBlock, 12, regsPerBlock) \
    X(ClockRate, 13, clockRate) \
    X(TextureAlignment, 14, textureAlignment) \
    X(GpuOverlap, 15, deviceOverlap) \
    X(MultiProcessorCount, 16, multiProcessorCount) \
    X(KernelExecTimeout, 17, kernelExecTimeoutEnabled) \
    X(Integrated, 18, integrated) \
    X(CanMapHostMemory, 19, canMapHostMemory) \
    X(ComputeMode, 20, computeMode) \
    X(MaxTexture1DWidth, 21, maxTexture1D) \
    X(MaxTexture2DWidth, 22, maxTexture2D[0]) \
    X(MaxTexture2DHeight, 23, maxTexture2D[1]) \
    X(MaxTexture3DWidth, 24, maxTexture3D[0]) \
    X(MaxTexture3DHeight, 25, maxTexture3D[1]) \
    X(MaxTexture3DDepth, 26, maxTexture3D[2]) \
    X(MaxTexture2DLayeredWidth, 27, maxTexture2DLayered[0]) \
    X(MaxTexture2DLayeredHeight, 28, maxTexture2DLayered[1]) \
    X(MaxTexture2DLayeredLayers, 29, maxTexture2DLayered[2]) \
    X(SurfaceAlignment, 30, surfaceAlignment) \
    X(ConcurrentKernels, 31, concurrentKernels) \
    X(EccEnabled, 32, ECCEnabled) \
    X(PciBusId, 33, pciBusID) \
    X(PciDeviceId, 34, pciDeviceID) \
    X(TccDriver, 35, tccDriver) \
    X(MemoryClockRate, 36, memoryClockRate) \
    X(GlobalMemoryBusWidth, 37, memoryBusWidth) \
    X(L2CacheSize, 38, l2CacheSize) \
    X(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor) \
    X(AsyncEngineCount, 40, asyncEngineCount) \
    X(UnifiedAddressing, 41, unifiedAddressing) \
    X(MaxTexture1DLayeredWidth, 42, maxTexture1DLayered[0]) \
    X(MaxTexture1DLayeredLayers, 43, maxTexture1DLayered[1]) \
    X(PciDomainId, 50, pciDomainID) \
    X(TexturePitchAlignment, 51, texturePitchAlignment) \
    X(MaxTexture1DLinearWidth, 69, maxTexture1DLinear) \
    X(MaxTexture2DLinearWidth, 70, maxTexture2DLinear[0]) \
    X(MaxTexture2DLinearHeight, 71, maxTexture2DLinear[1]) \
    X(MaxTexture2DLinearPitch, 72, maxTexture2DLinear[2]) \
    X(ComputeCapabilityMajor, 75, major) \
    X(ComputeCapabilityMinor, 76, minor) \
    X(StreamPrioritiesSupported, 78, streamPrioritiesSupported) \
    X(GlobalL1CacheSupported, 79, globalL1CacheSupported) \
    X(LocalL1CacheSupported, 80, localL1CacheSupported) \
    X(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor) \
    X(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor) \
    X(ManagedMemory, 83, managedMemory) \
    X(IsMultiGpuBoard, 84, isMultiGpuBoard) \
    X(MultiGpuBoardGroupID, 85, multiGpuBoardGroupID) \
    X(HostNativeAtomicSupported, 86, hostNativeAtomicSupported) \
    X(SingleToDoublePrecisionPerfRatio, 87, singleToDoublePrecisionPerfRatio) \
    X(PageableMemoryAccess, 88, pageableMemoryAccess) \
    X(ConcurrentManagedAccess, 89, concurrentManagedAccess) \
    X(ComputePreemptionSupported, 90, computePreemptionSupported) \
    X(CanUseHostPointerForRegisteredMem, 91, canUseHostPointerForRegisteredMem) \
    X(CooperativeLaunch, 95, cooperativeLaunch) \
    X(CooperativeMultiDeviceLaunch, 96, cooperativeMultiDeviceLaunch) \
    X(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin) \
    X(HostRegisterSupported, 99, hostRegisterSupported) \
    X(PageableMemoryAccessUsesHostPageTables, 100, pageableMemoryAccessUsesHostPageTables) \
    X(DirectManagedMemAccessFromHost, 101, directManagedMemAccessFromHost) \
    X(MaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor) \
    X(MaxPersistingL2CacheSize, 108, persistingL2CacheMaxSize) \
    X(MaxAccessPolicyWindowSize, 109, accessPolicyMaxWindowSize) \
    X(ReservedSharedMemoryPerBlock, 111, reservedSharedMemPerBlock) \
    X(MemoryPoolsSupported, 115, memoryPoolsSupported)

#define __GPU_CC_ENUMERATOR(name, number, property) cudaDevAttr##name = number,
enum cudaDeviceAttr { __GPU_CC_ATTRIBUTES(__GPU_CC_ENUMERATOR) };

struct cudaUUID_t {
    char bytes[16];
};

struct cudaDeviceProp {
    char name[256];
    cudaUUID_t uuid;
    size_t totalGlobalMem, sharedMemPerBlock, totalConstMem, memPitch, textureAlignment, surfaceAlignment;
    size_t texturePitchAlignment, sharedMemPerMultiprocessor, sharedMemPerBlockOptin, reservedSharedMemPerBlock;
    int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], warpSize, regsPerBlock, clockRate, deviceOverlap;
    int multiProcessorCount, kernelExecTimeoutEnabled, integrated, canMapHostMemory, computeMode, maxTexture1D;
    int maxTexture2D[2], maxTexture3D[3], maxTexture2DLayered[3], concurrentKernels, ECCEnabled, pciBusID;
    int pciDeviceID, tccDriver, memoryClockRate, memoryBusWidth, l2CacheSize, maxThreadsPerMultiProcessor;
    int asyncEngineCount, unifiedAddressing, maxTexture1DLayered[2], pciDomainID, maxTexture1DLinear;
    int maxTexture2DLinear[3], major, minor, streamPrioritiesSupported, globalL1CacheSupported;
    int localL1CacheSupported, regsPerMultiprocessor, managedMemory, isMultiGpuBoard, multiGpuBoardGroupID;
    int hostNativeAtomicSupported, singleToDoublePrecisionPerfRatio, pageableMemoryAccess;
    int concurrentManagedAccess, computePreemptionSupported, canUseHostPointerForRegisteredMem;
    int cooperativeLaunch, cooperativeMultiDeviceLaunch, hostRegisterSupported;
    int pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost, maxBlocksPerMultiProcessor;
    int persistingL2CacheMaxSize, accessPolicyMaxWindowSize, memoryPoolsSupported;
};
