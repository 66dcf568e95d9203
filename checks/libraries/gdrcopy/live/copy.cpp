// The real libgdrapi, on real GPU memory.
#include "checks/libraries/gdrcopy/gdrcopy.hpp"
#include "checks/libraries/live/gpu_attempt.hpp"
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

// CUDA is at the other end of each direction, since a round trip through the mapping alone would prove nothing.
std::int64_t count_wrong_bytes_both_ways(const DriverLibrary& library, gdrapi::Pin pin, void* mapping,
                                         const Buffer& gpu) {
  HostMemory memory(gpu.size);
  const Buffer host = memory.whole();
  const Pattern inward(fresh_seed(), gpu.size);
  inward.write_complement_to(gpu);
  inward.write_to(host);
  library.must(gdrapi::copy_to_mapping, pin, mapping, host.pointer(), gpu.size);
  // A read through the mapping makes the writes before it arrive.
  library.must(gdrapi::copy_from_mapping, pin, host.pointer(), mapping, gpu.size);
  const std::int64_t wrong_inward = inward.count_wrong_bytes_in(gpu);

  const Pattern outward(fresh_seed(), gpu.size);
  outward.write_complement_to(host);
  outward.write_to(gpu);
  library.must(gdrapi::copy_from_mapping, pin, host.pointer(), mapping, gpu.size);
  return wrong_inward + outward.count_wrong_bytes_in(host);
}

}  // namespace

void run_gdrcopy(Channel& channel, const LibraryTask& task) {
  GpuAttempt attempt(channel, task, gdrcopy_step);
  attempt.run([&](GpuMemory& memory) {
    const std::size_t to_next_page = (gdrapi::page - memory.address() % gdrapi::page) % gdrapi::page;
    const Buffer buffer{.memory = memory, .offset = to_next_page, .size = gdrapi::page};
    const DriverLibrary library(channel, task.node.library(soname::gdrcopy)->c_str(), Domain::system,
                                {.gpu = task.gpu.pci});
    const Owned<gdrapi::Session> session = library.own(library.create(gdrapi::open), gdrapi::close);
    gdrapi::Pin pin{};
    library.must(gdrapi::pin, session.pointer, buffer.address(), buffer.size, 0UL, 0U, &pin);
    const Release unpin = library.later(gdrapi::unpin, session.pointer, pin);
    void* mapping = nullptr;
    library.must(gdrapi::map, session.pointer, pin, &mapping, buffer.size);
    const Release unmap = library.later(gdrapi::unmap, session.pointer, pin, mapping, buffer.size);
    attempt.note_comparison(count_wrong_bytes_both_ways(library, pin, mapping, buffer));
  });
}

}  // namespace gdr
