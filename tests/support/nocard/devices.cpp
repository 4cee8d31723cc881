// The runtime's devices, memory and errors.
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "machine.h"

namespace {

// An H100's limits, whatever the card's compute capability.
cudaDeviceProp properties_of(const Card& card) {
  cudaDeviceProp properties{};
  strcpy(properties.name, "Stand-in card");
  properties.major = std::lround(card.capability * 10) / 10;
  properties.minor = std::lround(card.capability * 10) % 10;
  properties.totalGlobalMem = card.memory;
  properties.multiProcessorCount = 132;
  properties.warpSize = properties.maxBlocksPerMultiProcessor = 32;
  properties.maxThreadsPerBlock = properties.maxThreadsDim[0] = properties.maxThreadsDim[1] = 1024;
  properties.maxThreadsDim[2] = 64;
  properties.maxThreadsPerMultiProcessor = 2048;
  properties.maxGridSize[0] = INT32_MAX;
  properties.maxGridSize[1] = properties.maxGridSize[2] = UINT16_MAX;
  properties.regsPerBlock = properties.regsPerMultiprocessor = 64 << 10;
  properties.sharedMemPerBlock = 48 << 10;
  properties.sharedMemPerBlockOptin = properties.sharedMemPerMultiprocessor = 227 << 10;
  properties.l2CacheSize = 50 << 20;
  properties.memoryBusWidth = 5120;
  return properties;
}

// The card holds no values, so the host reads zeros. The exception is three doubles, which are an
// engine's totals: they read as ones, because training divides by the count of images among them.
void make_up_values(void* host, size_t bytes) {
  memset(host, 0, bytes);
  if (bytes == 3 * sizeof(double)) std::fill_n(static_cast<double*>(host), 3, 1.0);
}

}  // namespace

extern "C" {

// Devices.

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

cudaError_t cudaGetDeviceCount(int* count) {
  Lock lock = lock_machine();
  *count = 0;
  CHECK(start_driver());
  *count = devices().size();
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* index) {
  Lock lock = lock_machine();
  *index = current_device;
  return start_driver();
}

cudaError_t cudaSetDevice(int index) {
  Lock lock = lock_machine();
  CHECK(start_driver());
  if (size_t(index) >= devices().size()) return fail(cudaErrorInvalidDevice);
  CHECK(devices()[index].open_context());
  current_device = index;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  Lock lock = lock_machine();
  CHECK(start_driver());
  if (size_t(index) >= devices().size()) return fail(cudaErrorInvalidDevice);
  *properties = properties_of(*devices()[index].card);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int index) {
  cudaDeviceProp card;
  CHECK(cudaGetDeviceProperties(&card, index));
  const std::map<cudaDeviceAttr, size_t> known = {
      {cudaDevAttrComputeCapabilityMajor, card.major},
      {cudaDevAttrComputeCapabilityMinor, card.minor},
      {cudaDevAttrMultiProcessorCount, card.multiProcessorCount},
      {cudaDevAttrWarpSize, card.warpSize},
      {cudaDevAttrMaxThreadsPerBlock, card.maxThreadsPerBlock},
      {cudaDevAttrMaxThreadsPerMultiProcessor, card.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxRegistersPerBlock, card.regsPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlock, card.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, card.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, card.sharedMemPerMultiprocessor},
      {cudaDevAttrGlobalMemoryBusWidth, card.memoryBusWidth},
  };
  *value = known.count(attribute) ? known.at(attribute) : 1;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  *attributes = {};
  attributes->maxThreadsPerBlock = 1024;
  attributes->numRegs = 32;
  attributes->binaryVersion = attributes->ptxVersion = 90;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int,
                                                                   size_t, unsigned) {
  *blocks = 1;
  return cudaSuccess;
}

// Memory. An allocation is a range of addresses with no pages behind it.

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  Lock lock = lock_machine();
  CHECK(use_device());
  *free = device().free_memory();
  *total = device().card->memory;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t bytes) {
  CHECK(refuse_during_capture(__func__));
  Lock lock = lock_machine();
  if (bytes > size_t(device().free_memory())) return fail(cudaErrorMemoryAllocation);
  *address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  device().allocations[*address] = bytes;
  device().usage->memory += bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  CHECK(refuse_during_capture(__func__));
  Lock lock = lock_machine();
  for (Device& owner : devices()) {
    if (auto freed = owner.allocations.extract(address)) {
      munmap(address, freed.mapped());
      owner.usage->memory -= freed.mapped();
    }
  }
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned) {
  CHECK(refuse_during_capture(__func__));
  *address = malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  free(address);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void*) {
  *attributes = {};
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* target, const void*, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind == cudaMemcpyDeviceToDevice) return launch(stream);
  if (kind == cudaMemcpyDeviceToHost) make_up_values(target, bytes);
  Lock lock = lock_machine();
  return use_device();
}

cudaError_t cudaMemsetAsync(void*, int, size_t, cudaStream_t stream) { return launch(stream); }

// Errors. Their names and texts come from the real runtime, which needs no card for them.

cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
  cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

}  // extern "C"
