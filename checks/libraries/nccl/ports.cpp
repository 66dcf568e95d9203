// Which ports NCCL takes, and which address and partition of each.
#include <arpa/inet.h>

#include <cstdlib>

#include "base/algorithms.hpp"
#include "checks/libraries/nccl/view.hpp"

namespace gdr {
namespace {

// The list is [^][=]name[:port],... Without '=', a name stands for every NIC whose name starts with it.
bool hca_list_admits(std::string_view list, const Nic& nic, int port) {
  const bool excludes = list.starts_with('^');
  if (excludes) list.remove_prefix(1);
  const bool exact = list.starts_with('=');
  if (exact) list.remove_prefix(1);
  const Strings entries = filter(split(list, ","), [](const std::string& entry) { return !entry.starts_with(':'); });
  const auto matches = [&](const std::string& entry) {
    const auto [name, rest] = cut(entry, ':');
    const std::string wanted_port(cut(rest, ':').first);
    const bool name_matches = exact ? nic.name == name : nic.name.starts_with(name);
    return name_matches && (wanted_port.empty() || std::strtol(wanted_port.c_str(), nullptr, 10) == port);
  };
  const bool listed = entries.empty() || std::ranges::any_of(entries, matches);
  return listed != excludes;
}

// The GIDs that NCCL's search will move to.
class WantedGids {
 public:
  explicit WantedGids(const NcclSettings& settings) : ipv4_(settings.value("NCCL_IB_ADDR_FAMILY") != "AF_INET6") {
    const std::string range = settings.value("NCCL_IB_ADDR_RANGE");
    const auto [address, length] = cut(range, '/');
    const long bits = std::strtol(std::string(length).c_str(), nullptr, 10);
    const long bits_before = ipv4_ ? 96 : 0;
    const std::string as_gid = say("{}{}", ipv4_ ? "::ffff:" : "", address);
    const bool valid = bits > 0 && bits <= 128 - bits_before && inet_pton(AF_INET6, as_gid.c_str(), &prefix_) == 1;
    if (valid) prefix_bits_ = bits_before + bits;
  }

  bool ipv4() const { return ipv4_; }
  bool has_range() const { return prefix_bits_ > 0; }
  bool in_family(const Gid& gid) const { return (gid.kind == Gid::Kind::ipv4) == ipv4_; }

  bool in_range(const Gid& gid) const {
    const std::string text = contains(gid.address, ":") ? gid.address : "::ffff:" + gid.address;
    in6_addr address{};
    if (inet_pton(AF_INET6, text.c_str(), &address) != 1) return !has_range();
    for (long bit = 0; bit < prefix_bits_; ++bit) {
      const int difference = address.s6_addr[bit / 8] ^ prefix_.s6_addr[bit / 8];
      if ((difference & (0x80 >> bit % 8)) != 0) return false;
    }
    return true;
  }

 private:
  bool ipv4_;
  in6_addr prefix_{};
  long prefix_bits_ = 0;
};

// NCCL starts at index 0 and moves up to each entry that suits it better. With no such entry it stays, and logs
// nothing.
int search_gids(const NcclSettings& settings, std::vector<Gid> gids) {
  const WantedGids wanted(settings);
  const std::int64_t wanted_version = settings.number("NCCL_IB_ROCE_VERSION_NUM").value_or(2);
  std::ranges::sort(gids, {}, &Gid::index);
  Gid chosen{.index = 0, .version = 0, .kind = Gid::Kind::link_local};
  for (const Gid& gid : gids) {
    const bool fits = wanted.in_family(gid) && wanted.in_range(gid);
    const bool better_family = !wanted.in_family(chosen);
    const bool routable = gid.kind != Gid::Kind::link_local;
    const bool settled = chosen.version == gid.version && chosen.kind != Gid::Kind::link_local;
    const bool better_version = routable && gid.version == wanted_version && !settled;
    if (gid.index == 0 || (fits && (better_family || better_version))) chosen = gid;
  }
  return chosen.index;
}

// On InfiniBand it leaves index 0 only for a router's LID, which is not followed here.
int choose_gid_index(const NcclSettings& settings, const Port& port) {
  if (!port.ethernet()) return 0;
  const auto named = settings.number("NCCL_IB_GID_INDEX");
  if (settings.has(nccl::searches_gids) && named.value_or(-1) < 0) return search_gids(settings, port.gids.value_or({}));
  return static_cast<int>(std::clamp<std::int64_t>(named.value_or(0), -1, INT32_MAX));
}

// NCCL stores these in fields of fixed width, and takes -1 for 0.
int low_bits_of(const NcclSettings& settings, NcclVariable variable, int mask) {
  return static_cast<int>(std::max<std::int64_t>(settings.number(variable).value_or(0), 0) & mask);
}

}  // namespace

PortChoice nccl_port_choice(const NcclSettings& settings, const Nic& nic, const Port& port) {
  return {.used = hca_list_admits(settings.value("NCCL_IB_HCA"), nic, port.number),
          .gid_index = choose_gid_index(settings, port),
          .partition_index = low_bits_of(settings, "NCCL_IB_PKEY", 0xffff),
          .service_level = low_bits_of(settings, "NCCL_IB_SL", 0xff),
          .traffic_class = port.ethernet() ? low_bits_of(settings, "NCCL_IB_TC", 0xff) : 0,
          .prefers_data_direct = settings.uses_data_direct()};
}

const Port* nccl_port(const NcclSettings& settings, const Nic& nic) {
  static const Port unseen;
  const std::string list = settings.value("NCCL_IB_HCA");
  if (nic.ports.empty()) return hca_list_admits(list, nic, unseen.number) ? &unseen : nullptr;
  const auto found = std::ranges::find_if(
      nic.ports, [&](const Port& port) { return !port.down() && hca_list_admits(list, nic, port.number); });
  return found == nic.ports.end() ? nullptr : &*found;
}

bool nccl_range_matches_nothing(const NcclSettings& settings, const Node& node) {
  const WantedGids wanted(settings);
  std::vector<Gid> gids;
  for (const Nic& nic : node.nics) {
    for (const Port& port : nic.ports) append(gids, port.gids.value_or({}));
  }
  const bool searches = settings.has(nccl::searches_gids) && settings.number("NCCL_IB_GID_INDEX").value_or(-1) < 0;
  return searches && wanted.has_range() && !gids.empty() &&
         std::ranges::none_of(gids, [&](const Gid& gid) { return wanted.in_range(gid); });
}

}  // namespace gdr
