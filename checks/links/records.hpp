#pragma once

#include <array>
#include <map>
#include <set>
#include <tuple>

#include "base/algorithms.hpp"
#include "base/text.hpp"

// What the hosts of a `fabric` run record. Judgement is a pure function of it. A record that travels between hosts
// lists its members in `members()`; changing one changes the protocol, whose number is in messages.hpp.
namespace gdr::fabric {

// A host's place in the host list, from 0.
using Rank = std::uint16_t;

// What a host's own check found, in words that stay text on the host that shows them.
struct LocalFault {
  std::string code;
  bool fails = false;  // otherwise it leaves the verdict unknown
  std::string nic;     // the rail that it concerns; empty for the host as a whole
  std::string message;
  Strings advice;  // the steps of its fix

  auto members() { return std::tie(code, fails, nic, message, advice); }
};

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
  bool usable = false;         // otherwise a LocalFault says why
  std::string gpu;             // the GPU whose memory is tested over it, if any
  Medium medium = Medium::infiniband;
  Family family = Family::none;  // of the GID, on RoCE
  bool has_routable_address = false;
  std::uint8_t roce_version = 0;
  std::uint16_t partition = 0;       // the key, with its membership bit; 0 where it is not known
  std::uint16_t subnet_manager = 0;  // its LID, on InfiniBand

  auto members() {
    return std::tie(nic, pci, position, usable, gpu, medium, family, has_routable_address, roce_version, partition,
                    subnet_manager);
  }
};

struct HostRecord {
  Rank rank = 0;
  std::string machine;        // equal for processes under one running kernel; empty where that is not known
  std::string network_space;  // on one machine, equal for processes that share their interfaces
  std::uint16_t rails_on_host = 0;
  std::vector<RailRecord> rails;  // those in scope
  std::vector<LocalFault> faults;
  bool finished = false;  // it has tested all that it meant to

  bool shares_machine_with(const HostRecord& other) const { return !machine.empty() && machine == other.machine; }
  auto members() { return std::tie(rank, machine, network_space, rails_on_host, rails, faults, finished); }
};

// The two ends of a link: the host that asked for the test, and its partner.
enum class Side { from, to };
constexpr auto names_of(Side /*unused*/) { return std::to_array<std::string_view>({"from", "to"}); }
constexpr Side opposite(Side side) { return side == Side::from ? Side::to : Side::from; }

// The steps of a link's test, each done by one end.
enum class Step { reserve, open, connect, fill, spoil, move, compare, time, close };
constexpr auto names_of(Step /*unused*/) {
  return std::to_array<std::string_view>(
      {"reserve", "open", "connect", "fill", "spoil", "move", "compare", "time", "close"});
}

// One message of a link's test.
struct Transfer {
  static constexpr std::size_t small_size = 64;
  static constexpr std::size_t large_size = 65536;

  Side sender = Side::from;
  bool gpu_memory = false;
  bool large = false;

  std::size_t size() const { return large ? large_size : small_size; }
  auto members() { return std::tie(sender, gpu_memory, large); }
};

// What went wrong in one step.
struct Trouble {
  enum class Kind { call, completion, no_completion, wrong_bytes, hang, crash };

  Kind kind = Kind::call;
  std::string call;
  std::int32_t number = 0;  // the errno of a call, the status of a completion, or the count of wrong bytes
  std::int32_t vendor_error = 0;
  std::string detail;

  auto members() { return std::tie(kind, call, number, vendor_error, detail); }
};
constexpr auto names_of(Trouble::Kind /*unused*/) {
  return std::to_array<std::string_view>({"call", "completion", "no-completion", "wrong-bytes", "hang", "crash"});
}

struct Failure {
  Step step = Step::open;
  Side side = Side::from;  // the end that saw it
  Transfer transfer;       // for the steps from `fill` on
  Trouble trouble;

  auto members() { return std::tie(step, side, transfer, trouble); }
};

// What an end showed when it was opened.
struct PortView {
  std::uint16_t mtu = 0;
  std::string address;         // the IP address in its GID, on RoCE
  std::string subnet;          // such as 10.1.0.0/16
  bool drops_own_arp = false;  // it does not answer ARP from another address of its host
  bool arp_flux = false;       // other interfaces of its host answer ARP for it
  std::string why_no_gpu;      // where GPU memory was meant to be used and was not to be had

  auto members() { return std::tie(mtu, address, subnet, drops_own_arp, arp_flux, why_no_gpu); }
};

struct LinkEnd {
  Rank rank = 0;
  std::uint8_t rail = 0;  // an index into its host's rails
  PortView port;
  std::int32_t megabits = 0;  // the rate at which it sent, where that was timed

  auto members() { return std::tie(rank, rail, port, megabits); }
};

// The test of one rail of one host with one rail of another, in both directions.
struct LinkRecord {
  std::uint16_t serial = 0;  // unique among the links of `from`
  LinkEnd from;
  LinkEnd to;
  std::uint8_t round = 1;
  bool cross_rail = false;
  bool gpu_memory = false;  // both ends had it to test
  std::optional<Failure> failure;

  LinkEnd& end(Side side) { return side == Side::from ? from : to; }
  const LinkEnd& end(Side side) const { return side == Side::from ? from : to; }
  auto members() { return std::tie(serial, from, to, round, cross_rail, gpu_memory, failure); }
};

// Why another host could not be worked with.
struct Absence {
  // The later ones say more, and replace the earlier.
  enum class Reason { silent, unreached, refused, other_list, other_version, lost };

  Rank rank = 0;
  Reason reason = Reason::silent;
  std::string detail;

  auto members() { return std::tie(rank, reason, detail); }
};
constexpr auto names_of(Absence::Reason /*unused*/) {
  return std::to_array<std::string_view>({"silent", "unreached", "refused", "other-list", "other-version", "lost"});
}

// The records that one host holds. `add` may be given the same record twice, and says whether it was news.
class Records {
 public:
  explicit Records(std::size_t host_count) : hosts_(host_count) {}

  bool add(const HostRecord& host);
  bool add(const LinkRecord& link);
  bool add(const Absence& absence);
  // Links are kept as they arrived. This orders them by their hosts and rails, so that one fault gives one report.
  void sort_links();

  const std::vector<std::optional<HostRecord>>& hosts() const { return hosts_; }
  const std::vector<LinkRecord>& links() const { return links_; }
  const std::map<Rank, Absence>& absences() const { return absences_; }

 private:
  std::vector<std::optional<HostRecord>> hosts_;  // by rank
  std::vector<LinkRecord> links_;
  std::set<std::pair<Rank, std::uint16_t>> link_keys_;
  std::map<Rank, Absence> absences_;
};

// What a run is to test.
struct Wishes {
  bool gpu_memory = true;
  bool cross_rail = false;
  bool bandwidth = false;
};

// What one host knows when the run is over.
struct Run {
  Strings names;  // of the hosts, by rank
  Rank rank = 0;
  bool whole = false;  // the records are those of all hosts, and not only of this host's links
  Wishes wishes;
  Records records;
  std::string time;  // of its start
};

}  // namespace gdr::fabric
