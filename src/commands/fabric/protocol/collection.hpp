#pragma once

#include <list>

#include "commands/fabric/protocol/connection.hpp"

namespace gdr::fabric {

// Carries the records to one host, the top, and the end of the run back.
//
// Each host is tied to its parent in a binary tree. Over every tie it says which top it knows of and how far away that
// is, and it sends its records towards the best: the first in the list that was not late. A top that lacks hosts calls
// them. So groups that any connection can join become one, whichever side is able to call.
class Collection {
 public:
  explicit Collection(Exchange& exchange);

  // Takes a tie that another host made.
  void adopt(std::unique_ptr<Connection> connection);
  // Keeps a record and sends it on.
  void file(const Note& note);
  void step();
  void dismiss(const Goodbye& goodbye);

  bool is_top() const { return standing_.top == exchange_.identity.rank; }
  // At the top: no more records are to be expected.
  bool is_complete() const;
  // This host and those that send their records through it.
  std::size_t followers() const { return standing_.followers; }
  const Records& records() const { return records_; }
  const std::optional<Goodbye>& goodbye() const { return goodbye_; }

 private:
  struct Tie {
    std::unique_ptr<Connection> connection;
    std::optional<Standing> heard;
    std::optional<Standing> told;
    bool gets_records = false;
  };

  void call(Rank rank);
  void call_hosts_that_lack();
  void listen(Tie& tie);
  void choose_parent();
  void send_all(Tie& tie);
  bool is_awaited(Rank rank) const;

  Exchange& exchange_;
  Records records_;  // its own, and those that came through it
  std::vector<bool> seen_in_links_;
  std::list<Tie> ties_;
  Standing standing_;
  std::deque<Rank> uncalled_;
  std::optional<Seconds> last_loss_;  // of a tie, a follower or a host that is unlike
  std::optional<Goodbye> goodbye_;
};

// Adds the note if it is a record. Returns whether it was new.
bool add_note(Records& records, const Note& note);

}  // namespace gdr::fabric
