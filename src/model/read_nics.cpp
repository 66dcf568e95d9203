#include <arpa/inet.h>

#include <cstdlib>
#include <tuple>

#include "gdr/base/numbers.hpp"
#include "model/reader.hpp"

namespace gdr {
namespace {

NicFamily family_by_name(std::string_view name) {
  using enum NicFamily;
  constexpr std::pair<std::string_view, NicFamily> prefixes[] = {
      {"mlx5", mlx5},         {"mlx4", mlx4},         {"efa", efa},
      {"irdma", dmabuf_only}, {"ice", dmabuf_only},   {"i40e", dmabuf_only},
      {"bnxt", dmabuf_only},  {"rxe", no_route},      {"siw", no_route},
      {"hfi1", no_route},     {"qib", no_route},      {"ib_qib", no_route},
      {"scif", no_route},     {"ib_mthca", no_route}, {"vmw_pvrdma", no_route}};
  for (const auto& [prefix, family] : prefixes) {
    if (name.starts_with(prefix)) return family;
  }
  return unknown;
}

// "4: ACTIVE"
std::optional<std::string> parse_state(const std::string& text) {
  const auto [number, name] = cut(text, ':');
  if (!parse_integer(number) || trim(name).empty()) return std::nullopt;
  return upper(trim(name));
}

std::optional<in6_addr> parse_gid(const std::string& text) {
  in6_addr address{};
  if (inet_pton(AF_INET6, text.c_str(), &address) != 1) return std::nullopt;
  return address;
}

// Old kernels show an unused entry as the bare link-local prefix.
bool in_use(const in6_addr& gid) {
  return std::any_of(std::begin(gid.s6_addr) + 8, std::end(gid.s6_addr), [](auto byte) { return byte != 0; });
}

Observed<std::vector<Gid>> read_gids(const Reader& reader, const std::string& port) {
  const auto listing = reader.list(port + "/gids");
  if (listing.value_or({}).empty()) return {Gap::not_captured, listing.source()};
  Strings indices = *listing;
  std::ranges::sort(indices, natural_less);
  // A table has hundreds of entries, and those of one network namespace lie together.
  constexpr int unused_run_that_ends_it = 8;
  std::vector<Gid> gids;
  bool complete = true;
  int unused = 0;
  for (const std::string& index : indices) {
    const auto gid = reader.text(say("{}/gids/{}", port, index)).then(parse_gid);
    complete = complete && gid.known();
    if (gid.known() && in_use(*gid)) {
      const bool v2 = contains(reader.text(say("{}/gid_attrs/types/{}", port, index)).value_or(""), "v2");
      const Gid::Rank v2_rank = IN6_IS_ADDR_V4MAPPED(&*gid) ? Gid::Rank::v2_ipv4 : Gid::Rank::v2_other;
      gids.push_back({static_cast<int>(parse_integer(index).value_or(0)), v2 ? v2_rank : Gid::Rank::v1});
      unused = 0;
    } else if (!gids.empty() && ++unused == unused_run_that_ends_it) {
      break;
    }
  }
  if (gids.empty() && !complete) return {Gap::malformed, listing.source()};
  std::ranges::stable_sort(gids, {}, &Gid::rank);
  return {gids, listing.source()};
}

Port read_port(const Reader& reader, const std::string& folder) {
  Port port{.number = static_cast<int>(parse_integer(base_name(folder)).value_or(1)),
            .state = reader.text(folder + "/state").then(parse_state),
            .physical_state = reader.text(folder + "/phys_state").then(parse_state).value_or(""),
            .link_layer = reader.text(folder + "/link_layer").value_or("")};
  const double rate = std::strtod(reader.text(folder + "/rate").value_or("").c_str(), nullptr);
  if (rate > 0 && rate < 1e6 && port.active()) port.gigabits = rate;
  if (lower(port.link_layer) == "ethernet" && !port.down()) port.gids = read_gids(reader, folder);
  return port;
}

// The last address in the path: a sub-function hangs below its card.
std::string pci_parent(const Answer& path) {
  std::string address;
  for (const std::string& part : split(path.value_or(""), "/")) {
    if (parse_pci_address(part) == part) address = part;
  }
  return address;
}

Nic read_nic(const Reader& reader, Node& node, const std::string& name) {
  const std::string folder = "/sys/class/infiniband/" + name;
  const Answer path = reader.resolve(folder);
  Nic nic{.name = name, .pci = pci_parent(path), .firmware = reader.text(folder + "/fw_ver").value_or("")};
  if (nic.pci.empty()) nic.pci = pci_parent(reader.resolve(folder + "/device"));
  nic.family = contains(path.value_or(""), "/devices/virtual/") ? NicFamily::no_route : family_by_name(name);
  if (nic.pci.empty()) {
    nic.interfaces = words(reader.text(folder + "/parent").value_or(""));
  } else {
    const PciFunction& function = read_function(reader, node, nic.pci);
    const NicFamily by_driver = family_by_name(function.driver.value_or(""));
    if (by_driver != NicFamily::unknown && nic.family != NicFamily::no_route) nic.family = by_driver;
    if (function.vendor == vendor_amazon) nic.family = NicFamily::efa;
    nic.product = read_product(reader, function);
    nic.interfaces = reader.list(folder + "/device/net").value_or({});
  }
  if (nic.family == NicFamily::efa) {
    nic.efa_peer_client = reader.text(folder + "/device/p2p");
    if (nic.efa_peer_client.absent() && reader.text(folder + "/device/gdr").is("1"))
      nic.efa_peer_client = {"NVIDIA", folder + "/device/gdr"};
  }
  for (const std::string& number : reader.list(folder + "/ports").value_or({})) {
    nic.ports.push_back(read_port(reader, say("{}/ports/{}", folder, number)));
  }
  return nic;
}

}  // namespace

void read_nics(const Reader& reader, Node& node) {
  const auto names = reader.list("/sys/class/infiniband");
  node.nics_listed = names.then([](const Strings&) { return std::optional(true); });
  for (const std::string& name : names.value_or({})) node.nics.push_back(read_nic(reader, node, name));
  std::ranges::sort(node.nics, [](const Nic& a, const Nic& b) {
    if (a.pci == b.pci) return natural_less(a.name, b.name);
    return std::tuple(a.pci.empty(), a.pci.size(), a.pci) < std::tuple(b.pci.empty(), b.pci.size(), b.pci);
  });

  const auto verbs = reader.list("/sys/class/infiniband_verbs");
  node.stack.verbs_running = verbs.then([](const Strings&) { return std::optional(true); });
  std::map<std::string, std::string> nodes;
  for (const std::string& entry : verbs.value_or({})) {
    if (entry.starts_with("uverbs")) nodes[reader.text(say("{}/{}/ibdev", verbs.source(), entry)).value_or("")] = entry;
  }
  for (Nic& nic : node.nics) {
    if (nodes.contains(nic.name)) nic.node = read_device_node(reader, node, "/dev/infiniband/" + nodes[nic.name]);
  }
}

}  // namespace gdr
