#include "commands/fabric/network/port_state.hpp"

#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/sizes.hpp"
#include "checks/links/load_counters.hpp"
#include "gdr/reader.hpp"
#include "os/handles.hpp"
#include "os/netlink.hpp"

namespace gdr::fabric {
namespace {

constexpr int priority_count = 8;

// A GID may belong to a VLAN, which has neither statistics nor settings of its own. Empty on InfiniBand.
std::string ethernet_interface(const Nic& nic) {
  if (nic.ports.empty() || !nic.ports[0].ethernet()) return "";
  return nic.interfaces.size() == 1 ? nic.interfaces[0] : nic.ports[0].interface;
}

// The kernel writes as many entries as the driver has by then, whatever it is asked for, so there is room to spare.
void add_interface_statistics(const std::string& interface, CounterValues& values) {
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const auto ask = [&](void* question) {
    ifreq request{};
    interface.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = static_cast<char*>(question);
    return ioctl(socket.get(), SIOCETHTOOL, &request) == 0;
  };
  ethtool_drvinfo driver{.cmd = ETHTOOL_GDRVINFO};
  if (!ask(&driver)) return;
  const std::size_t room = 2 * driver.n_stats + 1024;
  std::vector<std::uint64_t> names_memory(room * ETH_GSTRING_LEN / sizeof(std::uint64_t));
  std::vector<std::uint64_t> counts_memory(room);
  auto* names = new (names_memory.data()) ethtool_gstrings{.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS};
  auto* counts = new (counts_memory.data()) ethtool_stats{.cmd = ETHTOOL_GSTATS};
  if (!ask(names) || !ask(counts) || names->len != counts->n_stats) return;
  const std::string_view all_names(reinterpret_cast<const char*>(names + 1), std::size_t{names->len} * ETH_GSTRING_LEN);
  for (std::size_t index = 0; index < names->len; ++index) {
    const std::string_view name = cut(all_names.substr(index * ETH_GSTRING_LEN, ETH_GSTRING_LEN), '\0').first;
    if (is_watched_statistic(name)) values.emplace(name, counts_memory[index + 1]);
  }
}

// Any user may ask. Empty where the driver has no DCB.
std::string ask_for_dcb(const std::string& interface) {
  struct Request {
    nlmsghdr head{.nlmsg_len = sizeof(Request), .nlmsg_type = RTM_GETDCB, .nlmsg_flags = NLM_F_REQUEST};
    dcbmsg command{.dcb_family = AF_UNSPEC, .cmd = DCB_CMD_IEEE_GET};
    nlattr name_head{.nla_len = sizeof(nlattr) + IFNAMSIZ, .nla_type = DCB_ATTR_IFNAME};
    std::array<char, IFNAMSIZ> name{};
  } request;
  interface.copy(request.name.data(), IFNAMSIZ - 1);
  const Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!socket || send(socket.get(), &request, sizeof request, 0) < 0) return "";
  std::string answer(32 * KiB, '\0');
  const ssize_t size = recv(socket.get(), answer.data(), answer.size(), MSG_DONTWAIT);
  constexpr ssize_t heads = sizeof(nlmsghdr) + sizeof(dcbmsg);
  return size > heads && value_in<nlmsghdr>(answer).nlmsg_type == RTM_GETDCB ? answer.substr(heads, size - heads) : "";
}

std::string priorities_text(unsigned mask) {
  Strings priorities;
  for (int priority = 0; priority < priority_count; ++priority) {
    if ((mask >> priority & 1U) != 0) priorities.push_back(std::to_string(priority));
  }
  return priorities.empty() ? "off" : "on for priority " + join(priorities, ",");
}

// Only NVIDIA's own driver has these files. ECN works where a port both sends and heeds the notices of congestion.
std::string ecn_setting(const std::string& interface) {
  unsigned mask = 0;
  for (int priority = 0; priority < priority_count; ++priority) {
    const auto enabled = [&](const char* role) {
      return number_in_file(say("/sys/class/net/{}/ecn/{}/enable/{}", interface, role, priority));
    };
    const std::optional<std::int64_t> notifies = enabled("roce_np");
    if (!notifies) return "";
    if (notifies == 1 && enabled("roce_rp") == 1) mask |= 1U << priority;
  }
  return priorities_text(mask);
}

}  // namespace

CounterValues read_load_counters(const Nic& nic) {
  const std::string port = say("{}/ports/{}", nic_folder(nic.name), nic.ports.empty() ? 1 : nic.ports[0].number);
  CounterValues values;
  const auto read_counter = [&](std::string_view name) {
    for (const char* folder : {"counters", "hw_counters"}) {
      if (const auto value = number_in_file(say("{}/{}/{}", port, folder, name))) values.emplace(name, *value);
    }
  };
  std::ranges::for_each(loss_counters, read_counter);
  std::ranges::for_each(congestion_counters, read_counter);
  if (const std::string interface = ethernet_interface(nic); !interface.empty())
    add_interface_statistics(interface, values);
  return values;
}

std::vector<CounterRise> rises_between(const CounterValues& before, const CounterValues& after) {
  std::vector<CounterRise> rises;
  for (const auto& [name, value] : after) {
    if (before.contains(name) && value > before.at(name)) rises.push_back({name, value - before.at(name)});
  }
  return rises;
}

// A driver trusts the DSCP field of packets while its table has an entry for one.
void read_dcb_attributes(std::string_view attributes, PortView& view) {
  for (const std::string_view ieee : attributes_in(attributes, DCB_ATTR_IEEE)) {
    for (const std::string_view pfc : attributes_in(ieee, DCB_ATTR_IEEE_PFC)) {
      if (pfc.size() > offsetof(ieee_pfc, pfc_en))
        view.pfc = priorities_text(static_cast<unsigned char>(pfc[offsetof(ieee_pfc, pfc_en)]));
    }
    const auto is_for_dscp = [](std::string_view entry) { return entry.starts_with(char{IEEE_8021QAZ_APP_SEL_DSCP}); };
    for (const std::string_view table : attributes_in(ieee, DCB_ATTR_IEEE_APP_TABLE))
      view.trust = std::ranges::any_of(attributes_in(table, DCB_ATTR_IEEE_APP), is_for_dscp) ? "DSCP" : "PCP";
  }
}

void view_lossless_settings(const Nic& nic, PortView& view) {
  const std::string interface = ethernet_interface(nic);
  if (interface.empty()) return;
  read_dcb_attributes(ask_for_dcb(interface), view);
  view.ecn = ecn_setting(interface);
}

}  // namespace gdr::fabric
