#include "os/drivers/verbs.hpp"

#include <arpa/inet.h>

#include <climits>

#include "checks/libraries/library_names.hpp"
#include "os/drivers/provider_api.hpp"
#include "os/drivers/queue_pair.hpp"
#include "os/drivers/surveys.hpp"

namespace gdr {
namespace {

constexpr auto reg_dmabuf_mr = GDR_SYMBOL(ibv_reg_dmabuf_mr, "IBVERBS_1.12");
// It takes optional flags, and drops them where the kernel is too old. A library without it has no relaxed ordering.
constexpr auto reg_mr_with_options = GDR_SYMBOL(ibv_reg_mr_iova2, "IBVERBS_1.8");

class VerbsAdapter final : public Adapter {
 public:
  VerbsAdapter(const DriverLibrary& verbs, ibv_device* device, const Nic& nic)
      : verbs_(verbs.about({.nic = nic.name})),
        is_efa_(nic.family == NicFamily::efa),
        port_(static_cast<std::uint8_t>(nic.port().number)),
        context_(verbs_.own(verbs_.create(GDR_VERB(ibv_open_device), device), GDR_VERB(ibv_close_device))),
        domain_(verbs_.own(verbs_.create(GDR_VERB(ibv_alloc_pd), context_.pointer), GDR_VERB(ibv_dealloc_pd))) {}

  PortState port() override {
    ibv_port_attr state{};
    // The exported function fills in the older, shorter structure.
    verbs_.must(GDR_VERB(ibv_query_port), context_.pointer, port_, reinterpret_cast<_compat_ibv_port_attr*>(&state));
    const bool ethernet = state.link_layer == IBV_LINK_LAYER_ETHERNET;
    return {.active = state.state == IBV_PORT_ACTIVE,
            .ethernet = ethernet,
            .needs_gid = ethernet || is_efa_ || (state.flags & IBV_QPF_GRH_REQUIRED) != 0,
            .lid = state.lid,
            .mtu = mtu_in_bytes(state.active_mtu),
            .gid_count = state.gid_tbl_len,
            .partition_count = state.pkey_tbl_len};
  }

  std::string gid(int index) override {
    ibv_gid gid{};
    DriverLibrary::require(verbs_.invoke(GDR_VERB(ibv_query_gid), [&](auto* query) {
      return query(context_.pointer, port_, index, &gid) == 0 ? 0 : DriverLibrary::last_error();
    }));
    if (gid.global.interface_id == 0) return "";
    std::array<char, INET6_ADDRSTRLEN> text{};
    return inet_ntop(AF_INET6, gid.raw, text.data(), text.size());
  }

  std::optional<int> partition_key(int index) override {
    __be16 key = 0;
    const CallResult result = verbs_.invoke(GDR_VERB(ibv_query_pkey), [&](auto* query) {
      return query(context_.pointer, port_, index, &key) == 0 ? 0 : DriverLibrary::last_error();
    });
    return result.failed() ? std::nullopt : std::optional<int>(be16toh(key));
  }

  std::unique_ptr<Endpoint> open_endpoint(const Path& path) override {
    const OpenPort port{
        .verbs = verbs_, .context = context_.pointer, .domain = domain_.pointer, .number = port_, .access = access_};
    return is_efa_ ? open_srd_endpoint(port, path) : open_rc_endpoint(port, path);
  }

  CallResult probe_import() override { return probe_with_no_dmabuf(verbs_, reg_dmabuf_mr); }

  // As NCCL decides it: the registration call must exist down to the kernel, and a function must be bound to the NIC.
  SideDevice find_side_device() override {
    try {
      const DriverLibrary library = verbs_.load_also(mlx5::soname);
      std::array<char, PATH_MAX> path{};
      library.must(mlx5::side_device_path, context_.pointer, path.data(), path.size() - 1);
      const CallResult probe = probe_with_no_dmabuf(library, mlx5::register_dmabuf, mlx5::access_data_direct);
      if (has(std::array{CallResult::missing, EPROTONOSUPPORT, EOPNOTSUPP}, probe.code)) return {.result = probe};
      return {.pci = std::string(base_name(path.data()))};
    } catch (const CallFailed& failure) {
      return {.result = failure.result};
    }
  }

  // An EFA answers 95 to a right that it lacks, on any memory. The oldest lack both remote rights, and the next lack
  // the write.
  Region register_host(const Buffer& buffer, Ordering ordering) override {
    while (true) {
      try {
        return register_pointer(buffer, ordering);
      } catch (const CallFailed& failure) {
        if (!is_efa_ || failure.result.code != EOPNOTSUPP || access_ == IBV_ACCESS_LOCAL_WRITE) throw;
        const int given_up = access_ & IBV_ACCESS_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
        access_ &= ~given_up;
      }
    }
  }

  Region register_pointer(const Buffer& buffer, Ordering ordering) override {
    void* start = buffer.pointer();
    if (ordering == Ordering::relaxed && verbs_.has(reg_mr_with_options)) {
      const auto access = static_cast<unsigned>(access_with(ordering));
      return region_of(
          buffer, verbs_.create(reg_mr_with_options, domain_.pointer, start, buffer.size, buffer.address(), access));
    }
    return region_of(buffer, verbs_.create(GDR_VERB(ibv_reg_mr), domain_.pointer, start, buffer.size, access_));
  }

  Region register_dmabuf(const Buffer& buffer, int dmabuf, Ordering ordering) override {
    return region_of(buffer, verbs_.create(reg_dmabuf_mr, domain_.pointer, from_start, buffer.size, buffer.address(),
                                           dmabuf, access_with(ordering)));
  }

  Region register_through_side_device(const Buffer& buffer, int dmabuf, Ordering ordering) override {
    const DriverLibrary library = verbs_.load_also(mlx5::soname);
    Region region =
        region_of(buffer, library.create(mlx5::register_dmabuf, domain_.pointer, from_start, buffer.size,
                                         buffer.address(), dmabuf, access_with(ordering), mlx5::access_data_direct));
    region.needs_read_back = true;
    return region;
  }

 private:
  static constexpr std::uint64_t from_start = 0;  // the offset into a dma-buf

  int access_with(Ordering ordering) const {
    return ordering == Ordering::relaxed ? access_ | IBV_ACCESS_RELAXED_ORDERING : access_;
  }

  Region region_of(const Buffer& buffer, ibv_mr* registered) const {
    Region region{.address = buffer.address(), .local_key = registered->lkey, .remote_key = registered->rkey};
    region.registration = verbs_.later(GDR_VERB(ibv_dereg_mr), registered);
    return region;
  }

  // With local rights only, since an EFA answers 95 to rights that it lacks.
  template <class Signature, class... Flags>
  CallResult probe_with_no_dmabuf(const DriverLibrary& library, Symbol<Signature> symbol, Flags... flags) const {
    constexpr std::uint64_t address = 0;
    constexpr int no_dmabuf = -1;
    const auto page = static_cast<std::size_t>(getpagesize());
    return library.invoke(symbol, [&](auto* function) {
      errno = 0;
      function(domain_.pointer, from_start, page, address, no_dmabuf, IBV_ACCESS_LOCAL_WRITE, flags...);
      return errno;
    });
  }

  DriverLibrary verbs_;
  bool is_efa_;
  std::uint8_t port_;
  Owned<ibv_context> context_;
  Owned<ibv_pd> domain_;
  int access_ = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
};

}  // namespace

Verbs::Verbs(Channel& channel) : library_(channel, soname::verbs, Domain::system) {
  int count = 0;
  ibv_device** list = library_.create(GDR_VERB(ibv_get_device_list), &count);
  devices_ = {list, static_cast<std::size_t>(count)};
  free_list_ = Release([library = library_, list] {
    library.invoke(GDR_VERB(ibv_free_device_list), [&](auto* free_list) {
      free_list(list);
      return 0;
    });
  });
}

Strings Verbs::device_names() const {
  return collect(devices_, [](const ibv_device* device) { return std::string(device->name); });
}

std::unique_ptr<Adapter> Verbs::open(const Nic& nic) const {
  const auto device =
      std::ranges::find_if(devices_, [&](const ibv_device* listed) { return nic.name == listed->name; });
  if (device == devices_.end()) {
    throw CallFailed{{.call = "ibv_get_device_list", .code = ENODEV, .domain = Domain::system}};
  }
  return std::make_unique<VerbsAdapter>(library_, *device, nic);
}

void list_verbs_devices(Channel& channel) {
  VerbsListing listing;
  try {
    listing.devices = join(Verbs(channel).device_names(), " ");
  } catch (const CallFailed& failure) {
    listing.result = failure.result;
  }
  channel.record({.step = Step::verbs_listing}, listing);
}

}  // namespace gdr
