// The driver's functions that torch and Triton call directly.
#include <cuda.h>
#include <dlfcn.h>

#include "machine.h"

namespace {

char anything;

// For a handle that only has to differ from null.
template <class Handle>
CUresult give(Handle* handle) {
  *handle = reinterpret_cast<Handle>(&anything);
  return CUDA_SUCCESS;
}

// The driver and the runtime give an error the same number.
CUresult from_runtime(cudaError_t error) { return static_cast<CUresult>(error); }

}  // namespace

extern "C" {

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* result) {
  *function = dlsym(RTLD_DEFAULT, name);
  if (result)
    *result = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}

CUresult cuDriverGetVersion(int* version) { return from_runtime(cudaDriverGetVersion(version)); }

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = cudaGetErrorString(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  *device = index;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return from_runtime(cudaDeviceGetAttribute(value, cudaDeviceAttr(attribute), device));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice index, unsigned* flags, int* active) {
  Lock lock = lock_machine();
  *flags = 0;
  *active = size_t(index) < devices().size() && devices()[index].usage;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) { return from_runtime(cudaGetDevice(device)); }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context); }
CUresult cuModuleLoad(CUmodule* module, const char*) { return give(module); }
CUresult cuModuleLoadData(CUmodule* module, const void*) { return give(module); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char*) { return give(function); }

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  *value = 0;
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) *value = 1024;
  if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) *value = 32;
  return CUDA_SUCCESS;
}

// Launchers ask only for a pointer's address on the device.
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute, CUdeviceptr pointer) {
  *static_cast<CUdeviceptr*>(value) = pointer;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream stream, void**, void**) {
  return from_runtime(launch(stream));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction, void**, void**) {
  return from_runtime(launch(config->hStream));
}

}  // extern "C"
