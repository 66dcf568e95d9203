#pragma once

#include "checks/links/records.hpp"

namespace gdr::fabric {

// A link's record together with the records of its two hosts. It points into a Run.
class TestedLink {
 public:
  // Nothing where a host's record is lacking, or has no such rail.
  static std::optional<TestedLink> find(const Run& run, std::size_t index);
  // For a link that was found before.
  TestedLink(const Run& run, const LinkRecord& record) : run_(&run), record_(&record) {}

  const LinkRecord& record() const { return *record_; }
  const HostRecord& host(LinkSide side) const { return *run_->records.hosts()[record_->end(side).rank]; }
  const RailRecord& rail(LinkSide side) const { return host(side).rails[record_->end(side).rail]; }
  const PortView& port(LinkSide side) const { return record_->end(side).port; }
  Subject subject(LinkSide side) const { return {rail(side).nic, run_->names[record_->end(side).rank]}; }
  std::size_t end_number(LinkSide side) const;
  // The slower of its two directions; 0 where it was not timed.
  std::int32_t megabits() const { return std::min(record_->from.megabits, record_->to.megabits); }

  // "gpu001 mlx5_3 to gpu002 mlx5_3"
  std::string name() const;
  // How far its test got, and what happened there. Only for a link with a failure.
  std::string failure_text() const;

 private:
  const Run* run_;
  const LinkRecord* record_;
};

// A number that stands for that rail of that host. Such numbers are small enough to index a table.
std::size_t end_number(Rank rank, std::size_t rail);

// A set of end numbers. With a bit for each, it is as quick for thousands of hosts as for two.
class EndSet {
 public:
  bool contains(std::size_t end) const { return end < members_.size() && members_[end]; }
  void insert(std::size_t end) {
    if (end >= members_.size()) members_.resize(2 * end + 1);
    members_[end] = true;
  }

 private:
  std::vector<bool> members_;
};

constexpr std::array both_sides{LinkSide::from, LinkSide::to};

}  // namespace gdr::fabric
