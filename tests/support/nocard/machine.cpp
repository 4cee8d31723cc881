#include "machine.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace fs = std::filesystem;

thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

namespace {

constexpr int64_t CONTEXT_BYTES = 300 << 20;
constexpr double LONGEST_SLEEP = 0.02;  // A waiting thread notices a lost card within this time.
pid_t started_in = 0;

template <class Record>
Record* map_file(const std::string& path) {
  int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || ftruncate(file, sizeof(Record))) abort();
  void* address = mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return static_cast<Record*>(address);
}

// A process that has ended has no pages, even before its parent has collected it.
bool is_running(const std::string& pid) {
  long pages = 0;
  std::ifstream("/proc/" + pid + "/statm") >> pages;
  return pages > 0;
}

void find_cards() {
  fs::path root = getenv("NOCARD_FOLDER");
  std::string all;
  for (int index = 0; fs::exists(root / std::to_string(index)); index++)
    all += std::to_string(index) + ",";
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream list(visible ? visible : all);
  // As in CUDA, the list ends at the first entry that names no card.
  for (std::string index; getline(list, index, ',') && fs::exists(root / index / "card");) {
    Card* card = map_file<Card>(root / index / "card");
    if (!card->lost) devices().push_back({root / index, card});
  }
}

}  // namespace

// These two are never destroyed, because torch calls CUDA while the process exits.
Lock lock_machine() {
  static auto* mutex = new std::mutex;
  return Lock(*mutex);
}

std::vector<Device>& devices() {
  static auto* found = new std::vector<Device>;
  return *found;
}

Device& device() { return devices()[current_device]; }

cudaError_t fail(cudaError_t error) { return last_error = error; }

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

cudaError_t start_driver() {
  if (!started_in) {
    started_in = getpid();
    find_cards();
  }
  if (started_in != getpid()) return fail(cudaErrorInitializationError);
  return devices().empty() ? fail(cudaErrorNoDevice) : cudaSuccess;
}

cudaError_t use_device() {
  CHECK(start_driver());
  return device().open_context();
}

cudaError_t Device::open_context() {
  if (card->lost) return fail(cudaErrorLaunchFailure);
  if (usage) return cudaSuccess;
  if (free_memory() < CONTEXT_BYTES) return fail(cudaErrorMemoryAllocation);
  usage = map_file<Usage>(folder + "/processes/" + std::to_string(getpid()));
  usage->memory = CONTEXT_BYTES;
  return cudaSuccess;
}

int64_t Device::free_memory() const {
  int64_t left = card->full ? 0 : card->memory;
  for (const auto& entry : fs::directory_iterator(folder + "/processes")) {
    Usage held{};
    std::ifstream(entry.path()).read(reinterpret_cast<char*>(&held), sizeof held);
    if (is_running(entry.path().filename())) left -= held.memory;
  }
  return std::max<int64_t>(left, 0);
}

// Up to `card->streams` busy streams run at full speed. Any more share that capacity equally.
void Device::advance() {
  for (double until = now(); clock < until;) {
    double busy = 0, shortest = INFINITY;
    for (auto& [_, stream] : streams) {
      if (stream.done >= stream.submitted) continue;
      busy++;
      shortest = std::min(shortest, stream.submitted - stream.done);
    }
    double speed = busy ? std::min(1.0, card->streams / busy) : 1.0;
    double work = std::min(shortest, (until - clock) * speed);
    for (auto& [_, stream] : streams)
      stream.done = stream.submitted - stream.done <= work ? stream.submitted : stream.done + work;
    clock = work < shortest ? until : clock + work / speed;
  }
}

void Device::submit(cudaStream_t handle, double seconds) {
  if (seconds <= 0) return;
  advance();
  Stream& stream = streams[handle];
  stream.submitted += seconds;
  int64_t queued = std::lround((stream.submitted - stream.done) / seconds);
  usage->most_queued = std::max(usage->most_queued, queued);
}

bool Device::has_done(cudaStream_t stream, double work) {
  advance();
  return streams[stream].done >= work;
}

cudaError_t wait_for(Lock& lock, Device& device, cudaStream_t stream, double work) {
  while (!device.has_done(stream, work) && !device.card->lost) {
    double seconds = std::min(work - device.streams[stream].done, LONGEST_SLEEP);
    lock.unlock();
    usleep(seconds * 1e6);
    lock.lock();
  }
  return device.open_context();
}
