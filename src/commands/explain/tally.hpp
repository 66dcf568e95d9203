#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "commands/explain/explain.hpp"
#include "commands/explain/hosts.hpp"

namespace gdr {

// Keeps what each process of a log has said.
class ProcessTable {
 public:
  // Null once the table is full.
  ProcessLog* find_or_add(const LineOrigin& origin);
  bool overflowed() const { return overflowed_; }
  // In the order of hosts and pids.
  std::vector<ProcessLog> take();

 private:
  std::unordered_map<std::string, ProcessLog> processes_;  // by host and pid
  std::string key_;                                        // kept, so that a line costs no allocation
  bool overflowed_ = false;
};

// A line that a rule fits, and where it is.
struct LoggedLine : LineOrigin {
  std::string_view text;
  std::string_view file;
  std::int64_t number = 1;
};

// Groups a log's messages, and ranks them by how well they explain the job's failure.
class MessageTally {
 public:
  void add(const LogMessage& message, const LoggedLine& line);
  // The processes move into the result.
  Explanation explain();

 private:
  template <class Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  // Lets a table be searched without copying the name.
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  struct Group {
    LogMessage message;
    std::int64_t count = 0;
    ByName<Sighting> first_by_host;
    std::set<NamedDevice> devices;
    std::shared_ptr<const Match> as_notice;  // what the processes that printed it keep
  };

  void note_sign(Sign sign, const LoggedLine& line);
  void note_lost_peer(const LoggedLine& line);
  void note_device(Group& group, const LoggedLine& line);
  void note_in_process(Group& group, const LoggedLine& line);
  bool take_room();
  bool shows(std::string_view host, Sign sign) const;
  bool some_host_differs(const Rule& rule) const;
  std::string host_behind(const std::string& peer) const;
  std::optional<CommonPeer> common_peer() const;
  std::optional<Match> match_for(const Group& group, std::string_view suspect) const;

  std::map<std::pair<const Rule*, std::string_view>, Group> groups_;  // by rule and hint
  std::map<Sign, std::unordered_set<std::string, NameHash, std::equal_to<>>> hosts_by_sign_;
  ByName<std::string> host_by_address_;
  std::set<std::pair<std::string, std::string>> lost_peers_;  // a peer, and a host that lost it
  ProcessTable processes_;
  std::vector<Code> likeliest_;
  std::int64_t messages_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace gdr
