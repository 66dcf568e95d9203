#pragma once

#include "commands/fabric/protocol/connection.hpp"

namespace gdr::fabric {

// One host's place in the tree that carries records up to the first host, and the end of the run back down.
class Collection {
 public:
  explicit Collection(Exchange& exchange);

  // Takes a call from a host below.
  void adopt(std::unique_ptr<Connection> call);
  // Keeps a host record, link or absence, and sends it up.
  void file(const Note& note);
  void step();
  void dismiss(const std::string& report_file);

  // There is no host above it: it is the first, or it has reached none of those before it.
  bool is_top() const { return !upward_; }
  // At the top: no more records are to be expected. Below it: the host above has said so.
  bool is_complete() const;
  std::size_t hosts_finished() const;
  const Records& records() const { return records_; }
  // The hosts above that could not be reached.
  const std::vector<Absence>& absent_collectors() const { return absent_collectors_; }
  const std::string& report_file_of_first() const { return report_file_of_first_; }

 private:
  void call_next_collector();
  void step_upward();
  void step_below(Connection& call);
  void send_all();

  Exchange& exchange_;
  Records records_;  // its own, and those of the hosts below
  std::vector<bool> seen_in_links_;
  std::deque<Rank> collectors_;  // still to try
  std::unique_ptr<Connection> upward_;
  bool upward_has_all_ = false;
  std::vector<std::unique_ptr<Connection>> below_;
  std::vector<Absence> absent_collectors_;
  bool dismissed_ = false;
  std::string report_file_of_first_;
};

// Adds the note if it is a record. Returns whether it was news.
bool add_note(Records& records, const Note& note);

}  // namespace gdr::fabric
