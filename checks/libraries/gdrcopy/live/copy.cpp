// The real libgdrapi, on real GPU memory.
#include "checks/libraries/gdrcopy/gdrcopy.hpp"
#include "os/drivers/cuda.hpp"
#include "sources/live/libraries/libraries.hpp"
#include "sources/live/proof/transfer.hpp"

namespace gdr {
namespace {

// The part of gdrapi.h that is used.
namespace gdrapi {
struct Session;
struct Pin {
  unsigned long handle;
};

constexpr std::size_t page = 64 * KiB;

constexpr Symbol<Session*()> open{"gdr_open"};
constexpr Symbol<int(Session*)> close{"gdr_close"};
constexpr Symbol<int(Session*, unsigned long, std::size_t, std::uint64_t token, std::uint32_t space, Pin*)> pin{
    "gdr_pin_buffer"};
constexpr Symbol<int(Session*, Pin)> unpin{"gdr_unpin_buffer"};
constexpr Symbol<int(Session*, Pin, void**, std::size_t)> map{"gdr_map"};
constexpr Symbol<int(Session*, Pin, void*, std::size_t)> unmap{"gdr_unmap"};
constexpr Symbol<int(Pin, void* mapping, const void*, std::size_t)> copy_to_mapping{"gdr_copy_to_mapping"};
constexpr Symbol<int(Pin, void*, const void* mapping, std::size_t)> copy_from_mapping{"gdr_copy_from_mapping"};
}  // namespace gdrapi

// GPU memory that the CPU can reach. Everything here throws CallFailed.
class GdrMapping {
 public:
  GdrMapping(const DriverLibrary& library, const Buffer& buffer)
      : library_(library), session_(library.own(library.create(gdrapi::open), gdrapi::close)), size_(buffer.size) {
    library.must(gdrapi::pin, session_.pointer, buffer.address(), size_, 0UL, 0U, &pin_);
    unpin_ = library.later(gdrapi::unpin, session_.pointer, pin_);
    library.must(gdrapi::map, session_.pointer, pin_, &start_, size_);
    unmap_ = library.later(gdrapi::unmap, session_.pointer, pin_, start_, size_);
  }

  void copy_in(HostMemory& host) const {
    library_.must(gdrapi::copy_to_mapping, pin_, start_, host.whole().pointer(), size_);
  }
  void copy_out(HostMemory& host) const {
    library_.must(gdrapi::copy_from_mapping, pin_, host.whole().pointer(), start_, size_);
  }

 private:
  const DriverLibrary& library_;
  Owned<gdrapi::Session> session_;
  std::size_t size_;
  gdrapi::Pin pin_{};
  Release unpin_;
  void* start_ = nullptr;
  Release unmap_;
};

// CUDA is at the other end of each direction, since a round trip through the mapping alone would prove nothing.
std::int64_t count_wrong_bytes_both_ways(const GdrMapping& mapping, const Buffer& gpu) {
  HostMemory host(gpu.size);
  const Pattern inward(fresh_seed(), gpu.size);
  inward.write_complement_to(gpu);
  inward.write_to(host.whole());
  mapping.copy_in(host);
  // A read through the mapping makes the writes before it arrive.
  mapping.copy_out(host);
  const std::int64_t wrong_inward = inward.count_wrong_bytes_in(gpu);

  const Pattern outward(fresh_seed(), gpu.size);
  outward.write_complement_to(host.whole());
  outward.write_to(gpu);
  mapping.copy_out(host);
  return wrong_inward + outward.count_wrong_bytes_in(host.whole());
}

}  // namespace

void run_gdrcopy(Channel& channel, const LibraryTask& task) {
  const TrialKey key = library_key(gdrcopy_step, task.gpu.pci);
  LibraryAttempt attempt;
  try {
    CudaDevice device(channel, task.gpu, task.instance);
    const Release context = device.make_context();
    GpuMemory memory(device, GpuMemory::Allocator::plain);
    attempt.has_context = true;
    channel.record(key, attempt);

    const std::size_t to_next_page = (gdrapi::page - memory.address() % gdrapi::page) % gdrapi::page;
    const Buffer buffer{.memory = memory, .offset = to_next_page, .size = gdrapi::page};
    const DriverLibrary library(channel, task.node.library(soname::gdrcopy)->c_str(), Domain::system,
                                {.gpu = task.gpu.pci});
    const GdrMapping mapping(library, buffer);
    attempt.wrong_bytes = count_wrong_bytes_both_ways(mapping, buffer);
    attempt.compared = true;
    channel.record(key, attempt);
  } catch (const CallFailed& failure) {
    attempt.failure = failure.result;
    channel.record(key, attempt);
  }
}

}  // namespace gdr
