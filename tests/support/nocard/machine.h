// The pretended machine: its cards, and what this process holds and has queued on them.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

// Card and Usage are files that each process maps. __init__.py declares the same fields.
struct Card {
  double capability, replay_seconds, launch_seconds;
  int64_t memory, streams, full, lost;
};

struct Usage {
  int64_t memory, launches, replays, waits, graphs, most_queued, broken_rules;
};

// Work is measured in the seconds that it would take with the card to itself.
struct Stream {
  double submitted = 0, done = 0;
};

struct Device {
  std::string folder;
  Card* card;
  Usage* usage = nullptr;  // Set once this process has a context on the card.
  std::map<cudaStream_t, Stream> streams;
  std::map<void*, size_t> allocations;
  double clock = 0;  // The time up to which the streams have been advanced.

  cudaError_t open_context();
  int64_t free_memory() const;
  void submit(cudaStream_t stream, double seconds);
  bool has_done(cudaStream_t stream, double work);

 private:
  void advance();
};

using Lock = std::unique_lock<std::mutex>;
Lock lock_machine();  // Everything below needs this lock.

extern thread_local int current_device;
extern thread_local cudaError_t last_error;

std::vector<Device>& devices();
cudaError_t start_driver();
cudaError_t use_device();  // Starts the driver, and opens a context on the current device.
Device& device();
cudaError_t wait_for(Lock& lock, Device& device, cudaStream_t stream, double work);
cudaError_t fail(cudaError_t error);
double now();

#define CHECK(call) \
  if (cudaError_t error = (call)) return error

// Defined in streams.cpp. Both take the lock themselves.
cudaError_t launch(cudaStream_t stream);
cudaError_t refuse_during_capture(const char* call);
