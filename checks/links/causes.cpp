#include "checks/links/causes.hpp"

#include <cerrno>

namespace gdr::fabric {
namespace {

namespace completion_status {
constexpr int local_protection = 4;
constexpr int remote_invalid_request = 9;
constexpr int remote_access = 10;
constexpr int remote_operation = 11;
constexpr int retries_exceeded = 12;
}  // namespace completion_status

constexpr unsigned full_member = 0x8000;

std::string medium_trait(const RailRecord& rail) { return std::string(name_of(rail.medium)); }
std::string family_trait(const RailRecord& rail) { return std::string(name_of(rail.family)); }
std::string version_trait(const RailRecord& rail) { return say("RoCE v{}", rail.roce_version); }
std::string partition_trait(const RailRecord& rail) { return say("partition {:#06x}", rail.partition & ~full_member); }
std::string fabric_trait(const RailRecord& rail) { return say("subnet manager at LID {}", rail.subnet_manager); }

bool connect_gave(const TestedLink& link, int error) {
  const Failure& failure = *link.record().failure;
  return failure.step == LinkStep::connect && failure.error_number() == error;
}

// Linux drops an ARP request that comes from one of its own IPv4 addresses, unless it is told otherwise.
bool is_within_one_host(const TestedLink& link) {
  const HostRecord& one = link.host(LinkSide::from);
  const HostRecord& other = link.host(LinkSide::to);
  const bool drops_arp = link.port(LinkSide::from).drops_own_arp || link.port(LinkSide::to).drops_own_arp;
  const bool ipv4 = link.rail(LinkSide::from).family == Family::ipv4 && link.rail(LinkSide::to).family == Family::ipv4;
  return one.shares_machine_with(other) && one.network_space == other.network_space && drops_arp && ipv4 &&
         connect_gave(link, ETIMEDOUT);
}

Cause cause_by_symptom(const TestedLink& link) {
  const RailRecord& rail = link.rail(LinkSide::from);
  const PortView& from = link.port(LinkSide::from);
  const PortView& to = link.port(LinkSide::to);
  const bool other_subnet = !from.subnet.empty() && !to.subnet.empty() && from.subnet != to.subnet;
  if (rail.medium == Medium::efa) return Cause::security_group;
  if (link.record().cross_rail) return Cause::rails_not_joined;
  if (connect_gave(link, ENETUNREACH) || connect_gave(link, EHOSTUNREACH)) return Cause::no_route;
  if (connect_gave(link, ETIMEDOUT)) return other_subnet ? Cause::no_gateway : Cause::no_arp_answer;
  if (link.record().failure->step == LinkStep::connect) return Cause::no_answer;
  if (rail.roce_version == 1 && other_subnet) return Cause::version_1_routed;
  return from.arp_flux || to.arp_flux ? Cause::arp_flux : Cause::no_answer;
}

// For a link that failed before any byte had arrived. The likeliest cause is tried first.
Diagnosis diagnose_silence(const TestedLink& link) {
  const RailRecord& from = link.rail(LinkSide::from);
  const RailRecord& to = link.rail(LinkSide::to);
  const auto differ_in = [&](Trait trait) { return trait(from) != trait(to); };
  if (is_within_one_host(link)) return {Cause::same_host};
  if (differ_in(medium_trait)) return {.cause = Cause::other_medium, .differing = medium_trait};
  if (differ_in(family_trait) && from.has_routable_address != to.has_routable_address)
    return {.cause = Cause::no_ip_address, .at_fault = from.has_routable_address ? LinkSide::to : LinkSide::from};
  if (differ_in(family_trait)) return {.cause = Cause::other_family, .differing = family_trait};
  if (differ_in(version_trait)) return {.cause = Cause::other_roce_version, .differing = version_trait};
  if (from.partition != 0 && to.partition != 0) {
    if (differ_in(partition_trait)) return {.cause = Cause::other_partition, .differing = partition_trait};
    if (((from.partition | to.partition) & full_member) == 0) return {Cause::limited_members};
  }
  const bool managers_known = from.subnet_manager != 0 && to.subnet_manager != 0;
  if (managers_known && !link.record().cross_rail && differ_in(fabric_trait))
    return {.cause = Cause::other_fabric, .differing = fabric_trait};
  return {cause_by_symptom(link)};
}

// A NIC that cannot reach a buffer says whether that was its own or the remote one.
std::optional<LinkSide> end_with_unreachable_memory(const Failure& failure) {
  using namespace completion_status;
  if (failure.completed_with(local_protection)) return failure.side;
  if (failure.completed_with(remote_access) || failure.completed_with(remote_operation)) return opposite(failure.side);
  return std::nullopt;
}

Diagnosis diagnose_transfer(const TestedLink& link) {
  const Failure& failure = *link.record().failure;
  const bool efa = link.rail(LinkSide::from).medium == Medium::efa;
  const std::optional<LinkSide> memory_end = end_with_unreachable_memory(failure);
  const bool unanswered =
      failure.attempt.stalled || failure.completed_with(completion_status::retries_exceeded) || (efa && !memory_end);
  // A receiver with a smaller MTU than the packets refuses them.
  const bool too_long = failure.completed_with(completion_status::remote_invalid_request);
  if (failure.step == LinkStep::time) return {Cause::fails_under_load, memory_end};
  if (failure.transfer.gpu_memory) return {Cause::gpu_memory_fails, memory_end};
  if (failure.transfer.large && !efa && (unanswered || too_long)) return {Cause::large_messages_lost, memory_end};
  if (!failure.transfer.large && unanswered) return diagnose_silence(link);
  return {Cause::transfer_error, memory_end};
}

}  // namespace

bool may_part_groups(Cause cause) {
  using enum Cause;
  return has(std::array{other_fabric, security_group, no_route, no_gateway, no_arp_answer, version_1_routed, arp_flux,
                        no_answer},
             cause);
}

Diagnosis diagnose_link(const TestedLink& link) {
  const Failure& failure = *link.record().failure;
  if (failure.interruption) return {failure.hung() ? Cause::driver_hung : Cause::driver_crashed, failure.side};
  if (failure.attempt.wrong_bytes > 0) return {Cause::wrong_bytes};
  if (failure.attempt.stalled || failure.attempt.wc_status) return diagnose_transfer(link);
  const bool gid_is_empty = failure.step <= LinkStep::connect && failure.error_number() == ENODATA;
  const bool interface_is_gone = failure.step == LinkStep::connect && failure.error_number() == ENODEV;
  if (gid_is_empty || interface_is_gone) return {Cause::gid_unusable, failure.side};
  return failure.step == LinkStep::connect ? diagnose_silence(link) : Diagnosis{Cause::end_not_set_up, failure.side};
}

}  // namespace gdr::fabric
