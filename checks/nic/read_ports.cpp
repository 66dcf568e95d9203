// One port of an RDMA device: its state, its rate, and on RoCE its addresses and MTU.
#include <arpa/inet.h>

#include <cstdlib>
#include <span>

#include "checks/host/excerpts.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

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

Gid::Kind gid_kind(const in6_addr& gid) {
  if (IN6_IS_ADDR_V4MAPPED(&gid)) return Gid::Kind::ipv4;
  return IN6_IS_ADDR_LINKLOCAL(&gid) ? Gid::Kind::link_local : Gid::Kind::ipv6;
}

Observed<std::vector<Gid>> read_gids(const Reader& reader, const std::string& port, Strings indices) {
  std::ranges::sort(indices, natural_less);
  std::vector<Gid> gids;
  bool complete = true;
  for (const std::string& index : indices) {
    const Answer text = reader.text(say("{}/gids/{}", port, index));
    const auto address = text.then(parse_gid);
    complete = complete && address.known();
    if (address.known() && !is_unused_gid(*text)) {
      const std::string type = reader.text(say("{}/gid_attrs/types/{}", port, index)).value_or("");
      gids.push_back({.index = static_cast<int>(parse_integer(index).value_or(0)),
                      .version = contains(type, "v2") ? 2 : 1,
                      .kind = gid_kind(*address),
                      .address = *text});
    }
  }
  // An entry that could not be read may hold the address that the others lack.
  const auto link_local = [](const Gid& gid) { return gid.kind == Gid::Kind::link_local; };
  if (!complete && std::ranges::all_of(gids, link_local)) return {Gap::malformed, port + "/gids"};
  std::ranges::stable_sort(gids, {}, [](const Gid& gid) { return std::pair(-gid.version, gid.kind); });
  return {gids, port + "/gids"};
}

// The GID names the interface that carries the traffic, which may be a VLAN or a bond above the NIC's own.
void read_interface(const Reader& reader, const std::string& folder, const Nic& nic, Port& port) {
  if (port.gids.known() && !port.gids->empty()) {
    port.interface = reader.text(say("{}/gid_attrs/ndevs/{}", folder, port.gids->front().index)).value_or("");
  }
  if (port.interface.empty() && nic.interfaces.size() == 1) port.interface = nic.interfaces[0];
  if (port.interface.empty()) return;
  constexpr std::int64_t largest_mtu = 1 << 20;
  const auto mtu = reader.number(say("/sys/class/net/{}/mtu", port.interface)).value_or(0);
  if (mtu > 0 && mtu <= largest_mtu) port.mtu = static_cast<int>(mtu);
}

// The driver gives a card a switch id in every mode. Only in switchdev mode does a representor of a function share it.
bool in_switchdev_mode(const Reader& reader, const std::string& interface) {
  const auto attribute = [&](const std::string& name, const char* file) {
    return reader.text(say("/sys/class/net/{}/{}", name, file));
  };
  if (attribute(interface, "compat/devlink/mode").is("switchdev")) return true;
  const std::string switch_id = attribute(interface, "phys_switch_id").value_or("");
  if (switch_id.empty()) return false;
  return std::ranges::any_of(reader.list("/sys/class/net").value_or({}), [&](const std::string& other) {
    if (!attribute(other, "phys_switch_id").is(switch_id)) return false;
    return contains(attribute(other, "phys_port_name").value_or(""), "pf");
  });
}

void read_roce(const Reader& reader, const std::string& folder, const Nic& nic, Port& port) {
  const auto table = reader.list(folder + "/gids");
  if (table.is(Strings{}) || table.absent()) {
    port.gids = {std::vector<Gid>{}, table.source()};
    port.switchdev =
        std::ranges::any_of(nic.interfaces, [&](const std::string& name) { return in_switchdev_mode(reader, name); });
    port.roce_off = !port.switchdev;
  } else if (table.known()) {
    port.gids = read_gids(reader, folder, *table);
  }
  read_interface(reader, folder, nic, port);
}

// A device with several ports has an interface for each. Its children and representors sort after it.
std::string own_interface(const Reader& reader, const Nic& nic, const Port& port) {
  if (nic.interfaces.size() == 1) return nic.interfaces[0];
  for (const std::string& name : nic.interfaces) {
    if (reader.number(say("/sys/class/net/{}/dev_port", name)).is(port.number - 1)) return name;
  }
  return "";
}

// The second half of the first GID, which a port has even while it is down.
std::string read_port_guid(const Reader& reader, const std::string& folder) {
  const Answer text = reader.text(folder + "/gids/0");
  const auto gid = text.then(parse_gid);
  if (!gid.known() || is_unused_gid(*text)) return "";
  std::string guid = "0x";
  for (const std::uint8_t byte : std::span(gid->s6_addr).last(8)) guid += say("{:02x}", byte);
  return guid;
}

// The names by which the switch and a technician know the port.
void read_identity(const Reader& reader, const std::string& folder, const Nic& nic, Port& port) {
  const std::string interface = own_interface(reader, nic, port);
  if (port.interface.empty()) port.interface = interface;
  if (port.infiniband()) port.guid = read_port_guid(reader, folder);
  if (port.ethernet() && !interface.empty())
    port.mac = reader.text(say("/sys/class/net/{}/address", interface)).value_or("");
}

}  // namespace

Port read_port(const Reader& reader, const Nic& nic, const std::string& folder) {
  Port port{.number = static_cast<int>(parse_integer(base_name(folder)).value_or(1)),
            .state = reader.text(folder + "/state").then(parse_state),
            .physical_state = reader.text(folder + "/phys_state").then(parse_state).value_or(""),
            .link_layer = reader.text(folder + "/link_layer").value_or("")};
  const double rate = std::strtod(reader.text(folder + "/rate").value_or("").c_str(), nullptr);
  if (rate > 0 && rate < 1e6 && port.active()) port.gigabits = rate;
  if (port.ethernet() && !port.down()) read_roce(reader, folder, nic, port);
  // A card may have hundreds of virtual functions.
  if (!nic.is_virtual() || port.down()) read_identity(reader, folder, nic, port);
  return port;
}

}  // namespace gdr
