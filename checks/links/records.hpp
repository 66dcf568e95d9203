#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <set>

#include "base/algorithms.hpp"
#include "base/fields.hpp"
#include "checks/proof/trials.hpp"
#include "gdr/finding.hpp"

// What the hosts of a `fabric` run record. Judgement is a pure function of it. A record that travels between hosts
// lists its members in GDR_FIELDS. Renaming one changes the protocol, whose number is in protocol/messages.hpp.
namespace gdr::fabric {

// docs/fabric-rules.md and docs/limits.md state these to users.
namespace most {
constexpr std::size_t hosts = 16384;
constexpr std::size_t rails = 64;
constexpr std::size_t list_items = 128;
constexpr std::size_t links_of_a_host = 1024;
}  // namespace most

// A host's place in the host list, from 0.
using Rank = std::uint16_t;

enum class Medium { infiniband, roce, efa };
constexpr auto names_of(Medium /*unused*/) { return std::to_array<std::string_view>({"InfiniBand", "RoCE", "EFA"}); }

enum class Family { none, ipv4, ipv6, link_local };
constexpr auto names_of(Family /*unused*/) {
  return std::to_array<std::string_view>({"none", "IPv4", "IPv6", "link-local"});
}

// A rail, addressed as the job's NCCL would address it.
struct RailRecord {
  std::string nic;
  std::string pci;
  std::uint16_t position = 0;  // among all rails of its host, whether in scope or not
  bool usable = false;         // otherwise a finding of its host says why
  std::string gpu;             // the GPU whose memory is tested over it, if any
  Medium medium = Medium::infiniband;
  Family family = Family::none;  // of the GID, on RoCE
  bool has_routable_address = false;
  std::uint8_t roce_version = 0;
  std::uint16_t partition = 0;       // the key, with its membership bit; 0 where it is not known
  std::uint16_t subnet_manager = 0;  // its LID, on InfiniBand
  std::int32_t most_megabits = 0;    // what its port and PCIe link allow; 0 where that is not known

  GDR_FIELDS(nic, pci, position, usable, gpu, medium, family, has_routable_address, roce_version, partition,
             subnet_manager, most_megabits)
};

// A version or a variable that all hosts of a job should share.
struct JobSetting {
  std::string name;
  std::string value;

  GDR_FIELDS(name, value)
};

struct HostRecord {
  Rank rank = 0;
  std::string machine;        // equal for processes under one running kernel; empty where that is not known
  std::string network_space;  // on one machine, equal for processes that share their interfaces
  std::uint16_t rails_on_host = 0;
  std::uint16_t gpus_on_host = 0;
  std::vector<JobSetting> settings;
  std::vector<RailRecord> rails;  // those in scope
  std::vector<Finding> findings;  // of its own check, weighed by its own policy
  bool proven_alone = true;       // its own check passed, or was not asked to prove a GPU
  bool finished = false;          // it has tested all that it meant to
  bool came_late = false;         // it was ready only when the time to join was over

  bool shares_machine_with(const HostRecord& other) const { return !machine.empty() && machine == other.machine; }
  GDR_FIELDS(rank, machine, network_space, rails_on_host, gpus_on_host, settings, rails, findings, proven_alone,
             finished, came_late)
};

// A host has tested all that it meant to.
struct Finish {
  Rank rank = 0;
  bool came_late = false;

  GDR_FIELDS(rank, came_late)
};

// The two ends of a link: the host that asked for the test, and its partner.
enum class LinkSide { from, to };
constexpr auto names_of(LinkSide /*unused*/) { return std::to_array<std::string_view>({"from", "to"}); }
constexpr LinkSide opposite(LinkSide side) { return side == LinkSide::from ? LinkSide::to : LinkSide::from; }

// The steps of a link's test, each done by one end.
enum class LinkStep { open, connect, fill, spoil, move, compare, time, count, close };
constexpr auto names_of(LinkStep /*unused*/) {
  return std::to_array<std::string_view>(
      {"open", "connect", "fill", "spoil", "move", "compare", "time", "count", "close"});
}

// One message of a link's test.
struct TestMessage {
  static constexpr std::size_t small_size = 64;
  static constexpr std::size_t large_size = 65536;

  LinkSide sender = LinkSide::from;
  bool gpu_memory = false;
  bool large = false;

  std::size_t size() const { return large ? large_size : small_size; }
  GDR_FIELDS(sender, gpu_memory, large)
};

struct Failure {
  LinkStep step = LinkStep::open;
  LinkSide side = LinkSide::from;  // the end that saw it
  TestMessage transfer;            // for the steps from `fill` on
  Attempt attempt;
  std::optional<Interruption> interruption;  // in place of the attempt, where the worker hung or crashed

  bool completed_with(int status) const { return attempt.wc_status == status; }
  bool hung() const { return interruption && interruption->reason == Interruption::Reason::timeout; }
  // 0 where no call failed with one.
  int error_number() const { return attempt.result.is_errno() ? attempt.result.code : 0; }

  GDR_FIELDS(step, side, transfer, attempt, interruption)
};

// A Failure or none. It is large and few links have one, so it is not kept inside the link. Copies share it.
class OptionalFailure {
 public:
  OptionalFailure() = default;
  OptionalFailure(Failure failure) : failure_(std::make_shared<Failure>(std::move(failure))) {}

  Failure& emplace() {
    failure_ = std::make_shared<Failure>();
    return *failure_;
  }
  bool has_value() const { return failure_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  Failure& operator*() const { return *failure_; }
  const Failure* operator->() const { return failure_.get(); }

 private:
  std::shared_ptr<Failure> failure_;
};

// What an end showed when it was opened.
struct PortView {
  std::uint16_t mtu = 0;
  std::string address;         // the IP address in its GID, on RoCE
  std::string subnet;          // such as 10.1.0.0/16
  bool drops_own_arp = false;  // it does not answer ARP from another address of its host
  bool arp_flux = false;       // other interfaces of its host answer ARP for it
  std::string why_no_gpu;      // where GPU memory was meant to be used and was not to be had
  // How a RoCE port keeps traffic lossless. Each is empty where the kernel does not show it.
  std::string pfc;
  std::string ecn;
  std::string trust;

  GDR_FIELDS(mtu, address, subnet, drops_own_arp, arp_flux, why_no_gpu, pfc, ecn, trust)
};

struct CounterRise {
  std::string name;
  std::int64_t rise = 0;

  GDR_FIELDS(name, rise)
};

struct LinkEnd {
  Rank rank = 0;
  std::uint8_t rail = 0;  // an index into its host's rails
  PortView port;
  std::int32_t megabits = 0;       // the rate at which it sent, where that was timed
  std::vector<CounterRise> rises;  // during a timed test

  GDR_FIELDS(rank, rail, port, megabits, rises)
};

// The test of one rail of one host with one rail of another, in both directions.
struct LinkRecord {
  std::uint16_t serial = 0;  // unique among the links of `from`
  LinkEnd from;
  LinkEnd to;
  std::uint8_t round = 1;
  bool cross_rail = false;
  bool gpu_memory = false;  // both ends had it to test
  OptionalFailure failure;

  LinkEnd& end(LinkSide side) { return side == LinkSide::from ? from : to; }
  const LinkEnd& end(LinkSide side) const { return side == LinkSide::from ? from : to; }
  GDR_FIELDS(serial, from, to, round, cross_rail, gpu_memory, failure)
};

// Why another host could not be worked with.
struct Absence {
  // The later ones are more specific, and replace the earlier.
  enum class Reason { silent, unreached, refused, other_key, other_list, other_options, other_version, lost };

  Rank rank = 0;
  Reason reason = Reason::silent;
  std::string detail;
  Rank seen_by = 0;

  // It runs gdr-doctor, but for another run.
  bool is_unlike() const { return reason >= Reason::other_key && reason <= Reason::other_version; }
  GDR_FIELDS(rank, reason, seen_by, detail)
};
constexpr auto names_of(Absence::Reason /*unused*/) {
  return std::to_array<std::string_view>(
      {"silent", "unreached", "refused", "other-key", "other-list", "other-options", "other-version", "lost"});
}

// The records that one host holds. `add` may be given the same record twice, and returns whether it was new.
class Records {
 public:
  explicit Records(std::size_t host_count) : hosts_(host_count) {}

  bool add(const HostRecord& host);
  bool add(const Finish& finish);
  bool add(const LinkRecord& link);
  bool add(const Absence& absence);
  // Links are kept as they arrived. This orders them by their hosts and rails, so that one fault gives one report.
  void sort_links();
  void forget_absences() { absences_.clear(); }

  const std::vector<std::optional<HostRecord>>& hosts() const { return hosts_; }
  const std::deque<LinkRecord>& links() const { return links_; }
  const std::map<Rank, Absence>& absences() const { return absences_; }
  const Absence* absence_of(Rank rank) const { return absences_.contains(rank) ? &absences_.at(rank) : nullptr; }

 private:
  std::vector<std::optional<HostRecord>> hosts_;  // by rank
  std::deque<LinkRecord> links_;                  // a vector would hold them twice while it grows
  std::set<std::pair<Rank, std::uint16_t>> link_keys_;
  std::map<Rank, Absence> absences_;
};

// What a run is to test.
struct Wishes {
  bool gpu_memory = true;
  bool cross_rail = false;
  bool bandwidth = false;
  double load_seconds = 0.5;  // for each direction of a timed link
};

// What one host knows when the run is over.
struct Run {
  Strings names;  // of the hosts, by rank
  Rank rank = 0;
  bool whole = false;  // the records are those of all hosts, and not only of this host's links
  Wishes wishes;
  Records records;
  std::string time;       // of its start
  bool left_out = false;  // this host was late, stopped or unlike, so it is not the others that are missing
};

}  // namespace gdr::fabric
