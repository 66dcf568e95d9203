#pragma once

#include <span>

#include "checks/links/records.hpp"

namespace gdr::fabric {

constexpr std::array both_sides{LinkSide::from, LinkSide::to};

// A number that stands for that rail of that host. Such numbers are small enough to index a table.
constexpr std::size_t end_number(Rank rank, std::size_t rail) { return rank * most::list_items + rail; }

enum class LinkStatus { works, fails, untested };
constexpr auto names_of(LinkStatus /*unused*/) {
  return std::to_array<std::string_view>({"works", "fails", "untested"});
}

// A link's record, the records of its two hosts, and how it was judged. It points into a Run, which may be moved.
class TestedLink {
 public:
  // The run must have the records of both hosts, and those must have the link's rails.
  TestedLink(const Run& run, const LinkRecord& record)
      : record_(&record), hosts_(run.records.hosts()), names_(run.names) {}

  const LinkRecord& record() const { return *record_; }
  const LinkEnd& end(LinkSide side) const { return record_->end(side); }
  const HostRecord& host(LinkSide side) const { return *hosts_[end(side).rank]; }
  const std::string& host_name(LinkSide side) const { return names_[end(side).rank]; }
  const RailRecord& rail(LinkSide side) const { return host(side).rails[end(side).rail]; }
  const PortView& port(LinkSide side) const { return end(side).port; }
  Subject subject(LinkSide side) const { return {rail(side).nic, host_name(side)}; }
  std::size_t end_number(LinkSide side) const { return fabric::end_number(end(side).rank, end(side).rail); }
  // The slower of its two directions; 0 where it was not timed.
  std::int32_t megabits() const { return std::min(record_->from.megabits, record_->to.megabits); }
  bool works() const { return status == LinkStatus::works; }

  // "gpu001 mlx5_3 to gpu002 mlx5_3"
  std::string name() const;
  // How far its test got, and what happened there. Only for a link with a failure.
  std::string failure_text() const;

  LinkStatus status = LinkStatus::works;
  bool slow = false;

 private:
  const LinkRecord* record_;
  std::span<const std::optional<HostRecord>> hosts_;
  std::span<const std::string> names_;
};

// A set of end numbers. With a bit for each, it is as quick for thousands of hosts as for two.
class EndSet {
 public:
  bool contains(std::size_t end) const { return end < members_.size() && members_[end]; }
  void insert(std::size_t end) {
    if (end >= members_.size()) members_.resize(2 * end + 1);
    members_[end] = true;
  }
  void insert_ends_of(const TestedLink& link) {
    for (const LinkSide side : both_sides) insert(link.end_number(side));
  }

 private:
  std::vector<bool> members_;
};

}  // namespace gdr::fabric
