#include "system/drivers/verbs.hpp"

#include "gdr/model/library_names.hpp"
#include "system/drivers/surveys.hpp"

namespace gdr {

constexpr auto reg_dmabuf_mr = GDR_SYMBOL(ibv_reg_dmabuf_mr, "IBVERBS_1.12");

Verbs::Verbs(Channel& channel) : DriverLibrary(channel, soname::verbs) {
  ibv_device** list = nullptr;
  int count = 0;
  require(invoke(GDR_VERB(ibv_get_device_list),
                 [&](auto* get) { return errno = 0, error_unless(static_cast<void*>(list = get(&count))); }));
  devices_ = {list, static_cast<std::size_t>(count)};
  free_list_ = Release(
      [this, list] { invoke(GDR_VERB(ibv_free_device_list), [&](auto* free_list) { return free_list(list), 0; }); });
}

void list_verbs_devices(Channel& channel) {
  VerbsListing listing;
  try {
    const Verbs verbs(channel);
    listing.devices =
        join(collect(verbs.devices(), [](const ibv_device* device) { return std::string(device->name); }), " ");
  } catch (const CallFailed& failure) {
    listing.result = failure.result;
  }
  channel.record(trial_key::verbs, listing);
}

Adapter::Adapter(Verbs& verbs, const Nic& nic) : verbs_(verbs), nic_(nic) {
  const auto devices = verbs.devices();
  const auto device =
      std::ranges::find_if(devices, [&](const ibv_device* candidate) { return nic.name == candidate->name; });
  if (device == devices.end()) throw CallFailed{{"ibv_get_device_list", ENODEV}};
  context_ = this->verbs().make(GDR_VERB(ibv_open_device), GDR_VERB(ibv_close_device), *device);
  domain_ = verbs.make(GDR_VERB(ibv_alloc_pd), GDR_VERB(ibv_dealloc_pd), context());
}

// With local rights only, since EFA answers 95 to rights that it lacks.
CallResult Adapter::probe_import() {
  return verbs().invoke(reg_dmabuf_mr, [&](auto* function) {
    errno = 0;
    function(domain(), 0, static_cast<std::size_t>(getpagesize()), 0, -1, IBV_ACCESS_LOCAL_WRITE);
    return errno;
  });
}

// Host memory also finds out which remote rights an EFA has; GPU memory then asks for the same.
Region Adapter::register_host(const Memory& memory, std::size_t size) {
  while (true) {
    try {
      return register_pointer(memory, size);
    } catch (const CallFailed& failure) {
      if (nic_.family != NicFamily::efa || failure.result.code != EOPNOTSUPP || access_ == IBV_ACCESS_LOCAL_WRITE)
        throw;
      access_ &= access_ & IBV_ACCESS_REMOTE_WRITE ? ~IBV_ACCESS_REMOTE_WRITE : ~IBV_ACCESS_REMOTE_READ;
    }
  }
}

Region Adapter::register_pointer(const Memory& memory, std::size_t size) {
  void* start = reinterpret_cast<void*>(memory.address());  // NOLINT(performance-no-int-to-ptr)
  auto mr = verbs().make(GDR_VERB(ibv_reg_mr), GDR_VERB(ibv_dereg_mr), domain(), start, size, access_);
  return {std::move(mr), memory.address()};
}

Region Adapter::register_dmabuf(const Memory& memory, int fd, std::size_t size) {
  auto mr = verbs().make(reg_dmabuf_mr, GDR_VERB(ibv_dereg_mr), domain(), 0UL, size, memory.address(), fd, access_);
  return {std::move(mr), memory.address()};
}

}  // namespace gdr
