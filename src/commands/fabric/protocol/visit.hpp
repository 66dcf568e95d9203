#pragma once

#include "commands/fabric/protocol/connection.hpp"
#include "commands/fabric/protocol/link_test.hpp"
#include "commands/fabric/protocol/turns.hpp"

namespace gdr::fabric {

// What a visit needs of its host, and where it leaves what it learns.
struct VisitContext {
  HostRecord host;
  Wishes wishes;
  std::size_t host_count = 0;
  Workers& workers;
  TurnQueue turns{workers};
  std::vector<Note> learned;  // partners' records, links and absences, for the host to take
  std::uint16_t next_serial = 0;
};

// The tests between two hosts, on all rails in step. The caller leads: it gives the orders to both hosts and writes the
// records. The host that was called carries out the orders for its ends.
class Visit {
 public:
  // With rails, it leads the tests of those rails of its own host. Without, it serves.
  Visit(VisitContext& context, std::unique_ptr<Connection> connection,
        std::optional<std::vector<std::size_t>> rails = std::nullopt);

  void step();
  bool is_done() const { return !connection_; }
  bool leads() const { return rails_.has_value(); }
  bool has_met() const { return partner_.has_value(); }
  Rank peer() const { return peer_; }
  Purpose purpose() const { return purpose_; }

 private:
  void hear(const Note& note);
  void meet(const HostRecord& partner);
  void plan_tests();
  void plan_test(std::size_t own_rail, std::size_t partners_rail, bool cross_rail);
  void lead_on();
  void give_next_orders();
  void give(LinkSide side, const Orders& orders);
  void carry_out(const Orders& orders);
  void take_replies(LinkSide side, const Replies& replies);
  void hang_up();

  VisitContext& context_;
  std::unique_ptr<Connection> connection_;
  Rank peer_;
  Purpose purpose_;
  std::optional<std::vector<std::size_t>> rails_;
  bool introduced_ = false;
  bool said_goodbye_ = false;
  std::optional<HostRecord> partner_;
  std::optional<Turn> turn_;
  std::deque<LinkSide> without_turn_;  // in the order in which they ask for it
  std::set<LinkSide> awaited_;
  std::vector<LinkTest> tests_;  // those under way
};

}  // namespace gdr::fabric
