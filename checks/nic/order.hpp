#pragma once

#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check nic_present;
extern const Check nic_driver;
extern const Check nic_scope;
extern const Check nic_uverbs;
extern const Check nic_access;
extern const Check nic_library;
extern const Check nic_ports;
extern const Check nic_gids;
extern const Check nic_link_layer;
extern const Check nic_rail_count;
extern const Check nic_count;
extern const Check nic_rate;
extern const Check nic_errors;
extern const Check nic_mtu;
extern const Check nic_partition;
extern const Check nic_stack;
extern const Check nic_support;
extern const Check memlock;

inline constexpr std::array nic_order{
    &nic_present, &nic_driver, &nic_scope,      &nic_uverbs,     &nic_access,  &nic_library,
    &nic_ports,   &nic_gids,   &nic_link_layer, &nic_rail_count, &nic_count,   &nic_rate,
    &nic_errors,  &nic_mtu,    &nic_partition,  &nic_stack,      &nic_support, &memlock,
};

}  // namespace gdr::checks
