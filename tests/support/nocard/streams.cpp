// The runtime's streams, events, launches and graphs, with the rules of stream capture.
#include <cstdio>
#include <thread>

#include "machine.h"

struct CUstream_st {};

struct CUevent_st {
  Device* device = nullptr;  // Null until the event is recorded.
  cudaStream_t stream;
  double work, time;
};

struct CUgraph_st {
  size_t launches = 0;
};

namespace {

struct Capture {
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  unsigned long long id;
  cudaGraph_t graph;
  bool invalidated = false;
};

struct LaunchShape {
  dim3 grid, block;
  size_t shared_memory;
  cudaStream_t stream;
};

auto& captures = *new std::map<cudaStream_t, Capture>;
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;
thread_local LaunchShape next_launch;

cudaError_t invalidate(Capture& capture, const char* call) {
  fprintf(stderr, "nocard: %s was called during a capture.\n", call);
  capture.invalidated = true;
  device().usage->broken_rules++;
  return fail(cudaErrorStreamCaptureUnsupported);
}

// The rule of cudaThreadExchangeStreamCaptureMode, for calls that CUDA deems potentially unsafe.
cudaError_t check_unsafe(const char* call) {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
  for (auto& [_, capture] : captures) {
    bool own = capture.thread == std::this_thread::get_id();
    bool global = capture.mode == cudaStreamCaptureModeGlobal && thread_mode == capture.mode;
    if (global || (own && capture.mode != cudaStreamCaptureModeRelaxed))
      return invalidate(capture, call);
  }
  return cudaSuccess;
}

cudaError_t check_not_captured(cudaStream_t stream, const char* call) {
  return captures.count(stream) ? invalidate(captures.at(stream), call) : cudaSuccess;
}

}  // namespace

cudaError_t refuse_during_capture(const char* call) {
  Lock lock = lock_machine();
  CHECK(use_device());
  return check_unsafe(call);
}

cudaError_t launch(cudaStream_t stream) {
  Lock lock = lock_machine();
  CHECK(use_device());
  if (device().card->capability < 7.5) return fail(cudaErrorNoKernelImageForDevice);
  if (!captures.count(stream)) {
    device().usage->launches++;
    return cudaSuccess;
  }
  Capture& capture = captures.at(stream);
  capture.graph->launches++;
  return capture.invalidated ? fail(cudaErrorStreamCaptureInvalidated) : cudaSuccess;
}

extern "C" {

// Kernels. The functions with two underscores are those that nvcc's generated code calls.

int nocard_launch(cudaStream_t stream) { return launch(stream); }

void** __cudaRegisterFatBinary(void*) {
  static void* handle;
  return &handle;
}

void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
char __cudaInitModule() { return 1; }

int __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return 0;
}

int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t memory, cudaStream_t stream) {
  next_launch = {grid, block, memory, stream};
  return 0;
}

int __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* memory, cudaStream_t* stream) {
  *grid = next_launch.grid;
  *block = next_launch.block;
  *memory = next_launch.shared_memory;
  *stream = next_launch.stream;
  return 0;
}

int __cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t stream) {
  return launch(stream);
}

cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t stream) {
  return launch(stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void*, void**) {
  return launch(config->stream);
}

// Streams.

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  Lock lock = lock_machine();
  *stream = new CUstream_st;
  return use_device();
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  Lock lock = lock_machine();
  CHECK(use_device());
  CHECK(check_not_captured(stream, __func__));
  bool idle = device().has_done(stream, device().streams[stream].submitted);
  return idle ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  Lock lock = lock_machine();
  CHECK(use_device());
  CHECK(check_not_captured(stream, __func__));
  CHECK(check_unsafe(__func__));
  device().usage->waits++;
  return wait_for(lock, device(), stream, device().streams[stream].submitted);
}

cudaError_t cudaDeviceSynchronize() {
  Lock lock = lock_machine();
  CHECK(use_device());
  if (!captures.empty()) return invalidate(captures.begin()->second, __func__);
  device().usage->waits++;
  for (auto [handle, stream] : std::map(device().streams))
    CHECK(wait_for(lock, device(), handle, stream.submitted));
  return cudaSuccess;
}

// Events.

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  Lock lock = lock_machine();
  CHECK(use_device());
  Stream& stream = device().streams[handle];
  double ahead = device().has_done(handle, stream.submitted) ? 0 : stream.submitted - stream.done;
  *event = {&device(), handle, stream.submitted, now() + ahead};
  return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  Lock lock = lock_machine();
  if (!event->device) return cudaSuccess;
  CHECK(event->device->open_context());
  CHECK(check_unsafe(__func__));
  return event->device->has_done(event->stream, event->work) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  Lock lock = lock_machine();
  if (!event->device) return cudaSuccess;
  CHECK(check_unsafe(__func__));
  return wait_for(lock, *event->device, event->stream, event->work);
}

// Triton repeats a kernel until some milliseconds have passed, so no span may be very short.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  *milliseconds = std::max(25.0, 1000 * (end->time - start->time));
  return cudaSuccess;
}

// Capture and graphs.

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  static unsigned long long begun = 0;
  Lock lock = lock_machine();
  CHECK(use_device());
  CHECK(check_not_captured(stream, __func__));
  captures[stream] = {mode, std::this_thread::get_id(), ++begun, new CUgraph_st};
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  Lock lock = lock_machine();
  auto ended = captures.extract(stream);
  if (!ended) return fail(cudaErrorIllegalState);
  *graph = ended.mapped().invalidated ? nullptr : ended.mapped().graph;
  if (!*graph) return fail(cudaErrorStreamCaptureInvalidated);
  device().usage->graphs++;
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t**, const cudaGraphEdgeData**,
                                     size_t* dependencies) {
  Lock lock = lock_machine();
  *status = cudaStreamCaptureStatusNone;
  if (!captures.count(stream)) return cudaSuccess;
  const Capture& capture = captures.at(stream);
  *status = capture.invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
  if (id) *id = capture.id;
  if (graph) *graph = capture.graph;
  if (dependencies) *dependencies = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t*, size_t* count) {
  *count = graph->launches;
  return cudaSuccess;
}

// Graphs are never freed here, so an executable graph can be the graph itself.
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long) {
  *executable = reinterpret_cast<cudaGraphExec_t>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t) {
  Lock lock = lock_machine();
  return check_unsafe(__func__);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  Lock lock = lock_machine();
  CHECK(use_device());
  CHECK(check_not_captured(stream, __func__));
  device().usage->replays++;
  size_t launches = reinterpret_cast<cudaGraph_t>(executable)->launches;
  device().usage->launches += launches;
  device().submit(stream, device().card->replay_seconds + launches * device().card->launch_seconds);
  return cudaSuccess;
}

}  // extern "C"
