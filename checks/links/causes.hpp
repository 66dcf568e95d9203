#pragma once

#include "checks/links/tested_link.hpp"

namespace gdr::fabric {

// Why a link failed. Where the links of one end fail in several ways, the earliest here is reported.
enum class Cause {
  wrong_bytes,
  no_ip_address,
  gid_unusable,
  other_medium,
  other_family,
  other_roce_version,
  other_partition,
  limited_members,
  other_fabric,
  large_messages_lost,
  gpu_memory_fails,
  fails_under_load,
  security_group,
  no_route,
  no_gateway,
  no_arp_answer,
  version_1_routed,
  arp_flux,
  no_answer,
  transfer_error,
  rails_not_joined,
  driver_hung,
  driver_crashed,
  end_not_set_up,
  same_host,
};

// A setting that both ends must have alike, as text.
using Trait = std::string (*)(const RailRecord& rail);

struct Diagnosis {
  Cause cause = Cause::no_answer;
  std::optional<LinkSide> at_fault;  // where this link alone shows it
  Trait differing = nullptr;         // where the ends differ, and the one unlike most hosts is at fault

  bool may_blame(LinkSide side) const { return at_fault.value_or(side) == side; }
};

// From the step that failed, and what both ends show. Only for a link with a failure.
Diagnosis diagnose_link(const TestedLink& link);

// Whether the cause may lie between the switches, with both ends sound.
bool may_part_groups(Cause cause);

// The code, weight, message and fix.
Finding finding_for(Cause cause);

}  // namespace gdr::fabric
