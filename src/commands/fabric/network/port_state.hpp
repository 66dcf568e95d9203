#pragma once

#include "checks/links/records.hpp"
#include "checks/nic/nic.hpp"

// What the kernel shows of the one port of a rail's NIC. These can wait on the firmware, so only workers call them.
namespace gdr::fabric {

using CounterValues = std::map<std::string, std::int64_t>;

CounterValues read_load_counters(const Nic& nic);
std::vector<CounterRise> rises_between(const CounterValues& before, const CounterValues& after);

// Fills in the PFC, ECN and trust settings.
void view_lossless_settings(const Nic& nic, PortView& view);
// The PFC and trust settings in the attributes of the kernel's answer to DCB_CMD_IEEE_GET.
void read_dcb_attributes(std::string_view attributes, PortView& view);

}  // namespace gdr::fabric
