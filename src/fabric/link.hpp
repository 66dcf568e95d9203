#pragma once

#include "gdr/formats/fabric.hpp"

namespace gdr::fabric {

// A link's record together with the records of its two hosts. It points into a Run.
class Link {
 public:
  // Nothing where a host's record is lacking, or has no such rail.
  static std::optional<Link> find(const Run& run, std::size_t index);

  const LinkRecord& record() const { return *record_; }
  const HostRecord& host(Side side) const { return *run_->records.hosts()[record_->end(side).rank]; }
  const RailRecord& rail(Side side) const { return host(side).rails[record_->end(side).rail]; }
  const PortView& port(Side side) const { return record_->end(side).port; }
  Place place(Side side) const { return {host(side).rank, rail(side).nic}; }
  // A number that stands for this rail of this host.
  std::size_t end_number(Side side) const;
  // The slower of its two directions; 0 where it was not timed.
  std::int32_t megabits() const { return std::min(record_->from.megabits, record_->to.megabits); }

  // "gpu001 mlx5_3 to gpu002 mlx5_3"
  std::string name() const;
  // How far its test got, and what happened there. Only for a link with a failure.
  std::string failure_text() const;

 private:
  Link(const Run& run, const LinkRecord& record) : run_(&run), record_(&record) {}

  const Run* run_;
  const LinkRecord* record_;
};

constexpr std::array both_sides{Side::from, Side::to};

}  // namespace gdr::fabric
