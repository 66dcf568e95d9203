#include "checks/nic/nic.hpp"
#include "checks/path/pci.hpp"

namespace gdr {
namespace {

struct CardIds {
  int vendor = 0;
  int first = 0;
  int last = 0;
  RdmaCard card;
};

constexpr RdmaCard mlx4_card{.module = "mlx4_ib"};
constexpr RdmaCard mlx5_card{.module = "mlx5_ib"};
constexpr RdmaCard broadcom_card{.module = "bnxt_re", .optional_feature = true};
constexpr RdmaCard intel_card{.module = "irdma", .optional_feature = true};

constexpr auto card_ids = std::to_array<CardIds>({
    {vendor_mellanox, 0x0000, 0x1010, mlx4_card},
    {vendor_mellanox, 0x1011, 0x633f, mlx5_card},
    {vendor_mellanox, 0x6340, 0xa2d1, mlx4_card},
    {vendor_mellanox, 0xa2d2, 0xbfff, mlx5_card},  // BlueField; Spectrum switches follow
    {vendor_amazon, 0xefa0, 0xefaf, {.module = "efa"}},
    {vendor_intel, 0x24f0, 0x24f0, {.module = "hfi1"}},  // Omni-Path
    {vendor_intel, 0x1591, 0x1593, intel_card},          // E810-C
    {vendor_intel, 0x1599, 0x159b, intel_card},          // E810-XXV
    {vendor_intel, 0x124c, 0x124f, intel_card},          // E823-L
    {vendor_intel, 0x151d, 0x151d, intel_card},          // E823-L
    {vendor_intel, 0x188a, 0x189a, intel_card},          // E823-C and E822
    {vendor_intel, 0x37ce, 0x37d3, intel_card},          // X722
    {vendor_broadcom, 0x1614, 0x1614, broadcom_card},    // BCM57454
    {vendor_broadcom, 0x16ce, 0x16cf, broadcom_card},    // BCM5731x
    {vendor_broadcom, 0x16d6, 0x16d9, broadcom_card},    // BCM5741x
    {vendor_broadcom, 0x16df, 0x16df, broadcom_card},    // BCM57314
    {vendor_broadcom, 0x16e2, 0x16e3, broadcom_card},    // BCM5741x
    {vendor_broadcom, 0x16f1, 0x16f1, broadcom_card},    // BCM57452
    {vendor_broadcom, 0x1750, 0x1752, broadcom_card},    // BCM5750x, Thor
    {vendor_broadcom, 0x1760, 0x1760, broadcom_card},    // BCM57608, Thor 2
    {vendor_broadcom, 0x1770, 0x1778, broadcom_card},    // BCM5770x, Thor 3
});

}  // namespace

std::optional<RdmaCard> identify_rdma_card(int vendor, int device) {
  for (const CardIds& ids : card_ids) {
    if (ids.vendor == vendor && device >= ids.first && device <= ids.last) return ids.card;
  }
  return std::nullopt;
}

bool is_mellanox_virtual_function(int vendor, int device) {
  const bool of_connectx_3 = device == 0x1004;
  const bool of_later_cards = device >= 0x1012 && device <= 0x101e && device % 2 == 0;
  return vendor == vendor_mellanox && (of_connectx_3 || of_later_cards);
}

}  // namespace gdr
