// How the stand-in NIC finds and reaches GPU memory. One libibverbs is linked with pretend_dma.cpp, and another, for
// use beside a real GPU, with real_dma.cpp.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>

#include "node.h"

namespace standin {

struct GpuRange {
  Gpu* gpu = nullptr;
  uint64_t address = 0;
  uint64_t size = 0;
  bool vmm = false;
  bool pinnable = true;
  bool pcie_mapping = false;  // exported for Data Direct
};

// The range, if all of it is GPU memory.
std::optional<GpuRange> find_gpu_pointer(uint64_t address, uint64_t size);
// What `fd` exports, if it is a GPU's dma-buf. `claimed_address` is where the caller says that the export starts.
std::optional<GpuRange> find_gpu_export(int fd, uint64_t claimed_address);

// Registered memory. Offsets count from its start. As with a NIC, an access does not wait for CUDA's queued work.
class Window {
 public:
  virtual ~Window() = default;
  [[nodiscard]] virtual bool read(uint64_t offset, std::span<char> bytes) = 0;
  [[nodiscard]] virtual bool write(uint64_t offset, std::span<const char> bytes) = 0;
};

// Memory that the CPU can address.
class HostWindow : public Window {
 public:
  explicit HostWindow(char* start) : start_(start) {}

  bool read(uint64_t offset, std::span<char> bytes) override {
    std::copy_n(start_ + offset, bytes.size(), bytes.data());
    return true;
  }
  bool write(uint64_t offset, std::span<const char> bytes) override {
    std::copy(bytes.begin(), bytes.end(), start_ + offset);
    return true;
  }

 private:
  char* start_;
};

std::unique_ptr<Window> open_gpu_window(uint64_t address);

}  // namespace standin
