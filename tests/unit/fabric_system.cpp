// Keys, and what the kernel says of a port.
#include <linux/dcbnl.h>
#include <linux/netlink.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <future>

#include "catch.hpp"
#include "commands/fabric/network/port_state.hpp"
#include "os/handles.hpp"
#include "os/keys.hpp"

namespace gdr::fabric {
namespace {

TEST_CASE("fabric: the code is HMAC-SHA-256, as in the second example of RFC 4231") {
  const std::string mac = mac_of("Jefe", "what do ya want for nothing?");
  CHECK(mac == "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  CHECK(is_same_mac(mac, mac));
  CHECK_FALSE(is_same_mac("", mac));
}

TEST_CASE("fabric: hosts that start together make one key file, for their user alone") {
  std::string folder = std::filesystem::temp_directory_path() / "gdr-key-XXXXXX";
  REQUIRE(mkdtemp(folder.data()));
  const Release remove([&] { std::filesystem::remove_all(folder); });
  const std::string path = folder + "/key";
  std::vector<std::future<std::string>> hosts(16);
  for (auto& host : hosts) host = std::async(std::launch::async, key_from_file, path);
  std::set<std::string> keys;
  for (auto& host : hosts) keys.insert(host.get());
  CHECK(keys.size() == 1);
  CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == 1);
  CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms{0600});

  std::ofstream(path) << *keys.begin() << "\r\n";
  CHECK(key_from_file(path) == *keys.begin());
  chmod(path.c_str(), 0644);
  CHECK_THROWS_WITH(key_from_file(path), say("{0} is open to other users; remove it, or run chmod 600 {0}", path));
  chmod(path.c_str(), 0600);
  std::ofstream(path) << "\n";
  CHECK_THROWS_WITH(key_from_file(path), path + " holds no key; remove it, and a new one is made");
}

template <class Record>
std::string bytes_of_record(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

std::string netlink_attribute(std::uint16_t type, const std::string& content) {
  const nlattr head{.nla_len = static_cast<std::uint16_t>(sizeof(nlattr) + content.size()), .nla_type = type};
  std::string bytes = bytes_of_record(head) + content;
  bytes.resize(NLA_ALIGN(bytes.size()));
  return bytes;
}

TEST_CASE("fabric: PFC and trust are read from the kernel's DCB attributes") {
  const auto view_of = [](const ieee_pfc& pfc, const std::string& entries) {
    const std::string ieee = netlink_attribute(DCB_ATTR_IEEE_PFC, bytes_of_record(pfc)) +
                             netlink_attribute(DCB_ATTR_IEEE_APP_TABLE, entries);
    PortView view;
    read_dcb_attributes(netlink_attribute(DCB_ATTR_IFNAME, "eth10") + netlink_attribute(DCB_ATTR_IEEE, ieee), view);
    return view.pfc + ", " + view.trust;
  };
  const dcb_app dscp{.selector = IEEE_8021QAZ_APP_SEL_DSCP, .priority = 3, .protocol = 26};
  CHECK(view_of({.pfc_cap = 8, .pfc_en = 0x08}, netlink_attribute(DCB_ATTR_IEEE_APP, bytes_of_record(dscp))) ==
        "on for priority 3, DSCP");
  CHECK(view_of({.pfc_cap = 8}, "") == "off, PCP");
}

TEST_CASE("fabric: only counters that were read both times and rose are reported") {
  const auto rises =
      rises_between({{"same", 5}, {"up", 1}, {"reset", 9}}, {{"same", 5}, {"up", 4}, {"reset", 0}, {"new", 7}});
  REQUIRE(rises.size() == 1);
  CHECK((rises[0].name == "up" && rises[0].rise == 3));
}

}  // namespace
}  // namespace gdr::fabric
