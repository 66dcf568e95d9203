#pragma once

#include "checks/libraries/gdr_use.hpp"

// Findings about one setting, each with the steps that change it.
namespace gdr::checks {

// `effect` is a sentence. `better` is a value that would work, or empty where the setting should go.
Finding disabling_setting(const Setting& setting, const std::string& effect, const std::string& better);
// The `no` that such a finding explains.
GdrUse turned_off(const Setting& setting, const std::string& effect, const std::string& better);
// `meant` is what the writer probably wanted, or empty. Making it count changes how jobs run, so the fix only shows
// how.
Finding ignored_setting(const Setting& setting, const std::string& why, const std::string& meant);

// The usable rails as NAME:PORT,..., which is how NCCL, UCX and NVSHMEM all list NICs.
std::string rail_ports(const Facts& facts);
// The same as NAME,...
std::string rail_names(const Facts& facts);

// The evidence, if the port has addresses and none at this index of its GID table.
std::optional<Evidence> empty_gid_entry(const Port& port, std::int64_t index);
// The `no`, if the setting names an index of the GID table at which this RoCE port has no address.
std::optional<GdrUse> empty_gid_named(const std::optional<Setting>& setting, const Nic& nic, std::string_view library);

}  // namespace gdr::checks
