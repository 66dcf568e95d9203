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

// The questions that are put to a link that failed before any byte had arrived.
class SilentLink {
 public:
  explicit SilentLink(const TestedLink& link)
      : link_(link), failure_(*link.record().failure), from_(link.rail(LinkSide::from)), to_(link.rail(LinkSide::to)) {}

  Diagnosis diagnose() const {
    if (is_within_one_host()) return {Cause::same_host};
    return by_settings().value_or(Diagnosis{by_symptom()});
  }

 private:
  bool connect_gave(int error) const { return failure_.step == LinkStep::connect && failure_.error_number() == error; }
  bool differ_in(Trait trait) const { return trait(from_) != trait(to_); }

  // Linux drops an ARP request that comes from one of its own IPv4 addresses, unless it is told otherwise.
  bool is_within_one_host() const {
    const HostRecord& one = link_.host(LinkSide::from);
    const HostRecord& other = link_.host(LinkSide::to);
    const bool drops_arp = link_.port(LinkSide::from).drops_own_arp || link_.port(LinkSide::to).drops_own_arp;
    return one.shares_machine_with(other) && one.network_space == other.network_space && drops_arp &&
           from_.family == Family::ipv4 && to_.family == Family::ipv4 && connect_gave(ETIMEDOUT);
  }

  // The end that has only a link-local address, where the other has a real one.
  std::optional<LinkSide> end_without_address() const {
    if (from_.has_routable_address == to_.has_routable_address) return std::nullopt;
    return from_.has_routable_address ? LinkSide::to : LinkSide::from;
  }

  std::optional<Diagnosis> by_settings() const {
    const bool partitions_known = from_.partition != 0 && to_.partition != 0;
    const bool managers_known = from_.subnet_manager != 0 && to_.subnet_manager != 0;
    const bool same_rail = !link_.record().cross_rail;
    std::optional<Diagnosis> found;
    if (differ_in(medium_trait)) {
      found = {.cause = Cause::other_medium, .differing = medium_trait};
    } else if (differ_in(family_trait) && end_without_address()) {
      found = {.cause = Cause::no_ip_address, .at_fault = end_without_address()};
    } else if (differ_in(family_trait)) {
      found = {.cause = Cause::other_family, .differing = family_trait};
    } else if (differ_in(version_trait)) {
      found = {.cause = Cause::other_roce_version, .differing = version_trait};
    } else if (partitions_known && differ_in(partition_trait)) {
      found = {.cause = Cause::other_partition, .differing = partition_trait};
    } else if (partitions_known && ((from_.partition | to_.partition) & full_member) == 0) {
      found = {.cause = Cause::limited_members};
    } else if (managers_known && same_rail && differ_in(fabric_trait)) {
      found = {.cause = Cause::other_fabric, .differing = fabric_trait};
    }
    return found;
  }

  Cause by_symptom() const {
    const PortView& from = link_.port(LinkSide::from);
    const PortView& to = link_.port(LinkSide::to);
    const bool other_subnet = !from.subnet.empty() && !to.subnet.empty() && from.subnet != to.subnet;
    const bool connected = failure_.step != LinkStep::connect;
    const std::pair<bool, Cause> likeliest_first[] = {
        {from_.medium == Medium::efa, Cause::security_group},
        {link_.record().cross_rail, Cause::rails_not_joined},
        {connect_gave(ENETUNREACH) || connect_gave(EHOSTUNREACH), Cause::no_route},
        {connect_gave(ETIMEDOUT) && other_subnet, Cause::no_gateway},
        {connect_gave(ETIMEDOUT), Cause::no_arp_answer},
        {connected && from_.roce_version == 1 && other_subnet, Cause::version_1_routed},
        {connected && (from.arp_flux || to.arp_flux), Cause::arp_flux},
    };
    const auto* found = std::ranges::find(likeliest_first, true, &std::pair<bool, Cause>::first);
    return found == std::end(likeliest_first) ? Cause::no_answer : found->second;
  }

  const TestedLink& link_;
  const Failure& failure_;
  const RailRecord& from_;
  const RailRecord& to_;
};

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
  Diagnosis diagnosis{Cause::transfer_error, memory_end};
  if (failure.step == LinkStep::time) {
    diagnosis.cause = Cause::fails_under_load;
  } else if (failure.transfer.gpu_memory) {
    diagnosis.cause = Cause::gpu_memory_fails;
  } else if (failure.transfer.large && !efa && (unanswered || too_long)) {
    diagnosis.cause = Cause::large_messages_lost;
  } else if (!failure.transfer.large && unanswered) {
    diagnosis = SilentLink(link).diagnose();
  }
  return diagnosis;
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
  return failure.step == LinkStep::connect ? SilentLink(link).diagnose()
                                           : Diagnosis{Cause::end_not_set_up, failure.side};
}

}  // namespace gdr::fabric
