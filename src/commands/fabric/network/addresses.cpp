#include "commands/fabric/network/addresses.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <bit>
#include <csignal>
#include <cstring>
#include <memory>
#include <span>

#include "base/sizes.hpp"
#include "os/handles.hpp"

namespace gdr::fabric {
namespace {

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

AddressList look_up(const std::string& name, int port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) found = nullptr;
  return {found, freeaddrinfo};
}

using Bytes = std::vector<std::uint8_t>;

Bytes bytes_of(const sockaddr* address) {
  if (address->sa_family == AF_INET) {
    const auto* start = reinterpret_cast<const std::uint8_t*>(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
    return {start, start + sizeof(in_addr)};
  }
  const std::span bytes(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr);
  return {bytes.begin(), bytes.end()};
}

std::string text_of(const Bytes& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(address.size() == sizeof(in_addr) ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
  return text.data();
}

struct InterfaceAddress {
  std::string interface;
  Bytes address;
  std::string subnet;
};

std::string subnet_of(Bytes address, const Bytes& mask) {
  int prefix_length = 0;
  for (std::size_t index = 0; index < std::min(address.size(), mask.size()); ++index) {
    address[index] &= mask[index];
    prefix_length += std::popcount(mask[index]);
  }
  return say("{}/{}", text_of(address), prefix_length);
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const Release free_list([first] { freeifaddrs(first); });
  std::vector<InterfaceAddress> all;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
    const bool is_ip = entry->ifa_addr && has(std::array{AF_INET, AF_INET6}, entry->ifa_addr->sa_family);
    if (!is_ip || !entry->ifa_netmask) continue;
    const Bytes address = bytes_of(entry->ifa_addr);
    const std::string interface(cut(entry->ifa_name, ':').first);
    all.push_back({interface, address, subnet_of(address, bytes_of(entry->ifa_netmask))});
  }
  return all;
}

// An IPv4 GID is the address behind ::ffff.
Bytes address_in_gid(const std::string& gid) {
  in6_addr parsed{};
  if (inet_pton(AF_INET6, gid.c_str(), &parsed) != 1) return {};
  const std::span bytes(parsed.s6_addr);
  return {IN6_IS_ADDR_V4MAPPED(&parsed) ? bytes.end() - sizeof(in_addr) : bytes.begin(), bytes.end()};
}

// It dies with the worker, so that a controller which does not answer leaves no process behind.
pid_t start_scontrol(const std::string& node, const Fd& output) {
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output.get(), STDOUT_FILENO);
  execlp("scontrol", "scontrol", "--", "show", "node", node.c_str(), nullptr);
  _exit(1);
}

// For each of the settings asked for here, the kernel takes the larger of the interface's value and that for all.
std::int64_t ipv4_setting(const std::string& interface, const char* name) {
  const auto value_for = [&](std::string_view folder) {
    return number_in_file(say("/proc/sys/net/ipv4/conf/{}/{}", folder, name)).value_or(0);
  };
  return std::max({std::int64_t{0}, value_for("all"), value_for(interface)});
}

}  // namespace

std::optional<SocketAddress> numeric_address(const std::string& text, int port) {
  const AddressList found = look_up(text, port, AI_NUMERICHOST);
  if (!found) return std::nullopt;
  SocketAddress address{.size = found->ai_addrlen};
  std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
  return address;
}

Strings resolve(const std::string& name) {
  Strings addresses;
  const AddressList found = look_up(name, 0, 0);
  for (const addrinfo* entry = found.get(); entry; entry = entry->ai_next)
    add_once(addresses, text_of(bytes_of(entry->ai_addr)));
  return addresses;
}

std::string slurm_address(const std::string& node) {
  auto [output, childs_end] = connected_sockets();
  if (!output) return "";
  const pid_t child = start_scontrol(node, Fd(std::move(childs_end)));  // our copy of that end is closed at once
  const std::string text = read_up_to(output, 64 * KiB).value_or("");
  if (child > 0) waitpid(child, nullptr, 0);
  return std::string(word_after(text, "NodeAddr=", " \t\r\n"));
}

Strings own_addresses() {
  return collect(interface_addresses(), [](const InterfaceAddress& entry) { return text_of(entry.address); });
}

PortView view_interface(const std::string& gid) {
  constexpr int strict_filter = 1;
  const std::vector<InterfaceAddress> all = interface_addresses();
  const auto own = std::ranges::find(all, address_in_gid(gid), &InterfaceAddress::address);
  if (own == all.end()) return {};
  PortView view{.address = text_of(own->address), .subnet = own->subnet};
  if (own->address.size() != sizeof(in_addr)) return view;
  view.drops_own_arp =
      ipv4_setting(own->interface, "accept_local") == 0 || ipv4_setting(own->interface, "rp_filter") == strict_filter;
  view.arp_flux = std::ranges::any_of(all, [&](const InterfaceAddress& other) {
    return other.interface != own->interface && other.subnet == own->subnet &&
           ipv4_setting(other.interface, "arp_ignore") == 0 && ipv4_setting(other.interface, "arp_filter") == 0;
  });
  return view;
}

}  // namespace gdr::fabric
