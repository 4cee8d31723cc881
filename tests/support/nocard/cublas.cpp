// cuBLAS, where each product counts as one launch. Its headers need files that no wheel has, so
// the types are declared here. A function may leave out the arguments after the last that it reads.
#include "machine.h"

namespace {

enum Status { SUCCESS = 0, NOT_INITIALIZED = 1, EXECUTION_FAILED = 13 };
using Any = void*;

struct Handle {
  cudaStream_t stream = nullptr;
};

struct Heuristic {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  Status status;
};

Status multiply(cudaStream_t stream) { return launch(stream) ? EXECUTION_FAILED : SUCCESS; }

}  // namespace

extern "C" {

int cublasCreate_v2(void** handle) {
  if (refuse_during_capture(__func__)) return NOT_INITIALIZED;
  *handle = new Handle;
  return SUCCESS;
}

int cublasSetStream_v2(void* handle, cudaStream_t stream) {
  static_cast<Handle*>(handle)->stream = stream;
  return SUCCESS;
}

int cublasGemmEx(void* handle) { return multiply(static_cast<Handle*>(handle)->stream); }
int cublasSgemm_v2(void* handle) { return cublasGemmEx(handle); }

int cublasLtMatmulAlgoGetHeuristic(Any, Any, Any, Any, Any, Any, Any, int, void* best, int* count) {
  *static_cast<Heuristic*>(best) = {};
  *count = 1;
  return SUCCESS;
}

int cublasLtMatmul(Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, Any, size_t,
                   cudaStream_t stream) {
  return multiply(stream);
}

}  // extern "C"
