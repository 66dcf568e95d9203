#include "checks/path/pci.hpp"

#include "catch.hpp"
#include "checks/host/excerpts.hpp"
#include "checks/libraries/setting_excerpts.hpp"
#include "checks/path/pci_config.hpp"

namespace gdr {
namespace {

// A bridge with PCI Express at 0x40, and ACS behind another extended capability.
Capabilities decode_bridge(int size, const std::map<int, std::uint32_t>& changes = {}) {
  std::map<int, std::uint32_t> space = changes;
  space.insert({{0x00, 0xc0301000},
                {0x04, 0x00100000},
                {0x34, 0x40},
                {0x40, 0x10},
                {0x100, 0x14810001},
                {0x148, 0x0001000d},
                {0x14c, 0x001d005f}});
  return decode_excerpt(
      excerpt_config([&](int offset) { return offset < size ? std::optional(space[offset]) : std::nullopt; }));
}

}  // namespace

TEST_CASE("an address is as sysfs writes it if parsing leaves it unchanged") {
  for (const char* text : {"0000:3b:00.0", "10000:ff:1f.7", "ffffffff:00:00.0", "100000000:00:00.0", "00000:3b:00.0",
                           "000:3b:00.0", "3b:00.0", "0000:3B:00.0", "000g:3b:00.0", "0000:3b:20.0", "0000:3b:00.8",
                           "0000:3b:00.0:pcie001", "0000:3b:00", "pci0000:00", ""}) {
    CAPTURE(text);
    CHECK(is_pci_address(text) == (parse_pci_address(text) == text));
  }
}

TEST_CASE("ACS is read from extended config space") { CHECK(decode_bridge(4096).acs_control.is(0x1d)); }

TEST_CASE("config space that is cut short leaves ACS unknown, never off") {
  for (const int size : {0, 64, 256}) CHECK(decode_bridge(size).acs_control.gap() == Gap::denied);
}

TEST_CASE("a conventional bridge has no ACS") { CHECK(decode_bridge(256, {{0x40, 0x01}}).acs_control.absent()); }

TEST_CASE("capability lists that loop come to an end") {
  CHECK(decode_bridge(4096, {{0x40, 0x4010}, {0x148, 0x1001000d}}).offsets == std::vector{0x40, 0x100, 0x148});
}

TEST_CASE("a virtual function's ids are all ones, and it has not fallen off the bus") {
  CHECK(!decode_bridge(4096, {{0x00, 0xffffffff}}).all_ones);
  CHECK(decode_bridge(64, {{0x00, 0xffffffff}, {0x08, 0xffffffff}}).all_ones);
}

TEST_CASE("addresses as different tools write them") {
  for (const char* text : {"0000:1b:00.0", "1B:00.0", "00000000:1B:00.0"})
    CHECK(parse_pci_address(text) == "0000:1b:00.0");
  CHECK(parse_pci_address("10000:e1:00.0") == "10000:e1:00.0");
  for (const char* text : {"", "3", "mlx5_0:1", "0000:1b:00", "0000:1b:20.0", "0:1b:00:0"})
    CHECK(!parse_pci_address(text));
}

TEST_CASE("distances") {
  const auto at = [](const char* root, const Strings& bridges, int numa) {
    return PciFunction{.root = root, .bridges = bridges, .numa = numa};
  };
  const PciFunction gpu = at("a", {"root", "up", "down0"}, 0);
  CHECK(distance(gpu, at("a", {"root", "up", "down1"}, 0)) == Distance::pix);
  CHECK(distance(gpu, at("a", {"root", "up", "down1", "up2", "down2"}, 0)) == Distance::pxb);
  CHECK(distance(gpu, at("a", {"other"}, 0)) == Distance::phb);
  CHECK(distance(gpu, at("b", {}, 0)) == Distance::node);
  CHECK(distance(gpu, at("b", {}, 1)) == Distance::sys);
  CHECK(!distance(gpu, at("", {}, 0)));
  CHECK(bridges_between(gpu, at("a", {"root", "up", "down1"}, 0)) == Strings{"down0", "down1"});
}

TEST_CASE("an NCCL topology file") {
  CHECK(excerpt_topology("<system>\r\n<cpu numaid=\"1\"><!-- <pci busid=\"0:1:0.0\"> --><pci "
                         "busid=\"ffff:ff:01.0\">\r\n<pci busid=\"0001:00:00.0\"/></pci></cpu></system>") ==
        "0001:00:00.0=1 ffff:ff:01.0\nffff:ff:01.0=1 \n");
  CHECK(!excerpt_topology("hello"));
}

}  // namespace gdr
