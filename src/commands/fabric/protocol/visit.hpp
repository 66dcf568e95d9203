#pragma once

#include "commands/fabric/protocol/booking.hpp"
#include "commands/fabric/protocol/connection.hpp"
#include "commands/fabric/protocol/link_test.hpp"

namespace gdr::fabric {

// What a visit needs of its host, and where it leaves what it learns.
struct VisitContext {
  HostRecord host;
  Wishes wishes;
  WorkerQueues queues;
  std::vector<Note> learned;  // partners' records, links and absences, for the host to take
  std::uint16_t next_serial = 0;
};

// The tests between two hosts. The caller leads: it gives the orders to both ends and writes the records. The host
// that was called carries out the orders for its end.
class Visit {
 public:
  // Leads the tests of these rails of its own host.
  Visit(VisitContext& context, std::unique_ptr<Connection> call, std::vector<std::size_t> rails);
  // Serves.
  Visit(VisitContext& context, std::unique_ptr<Connection> call);

  void step();
  bool is_done() const { return !call_; }
  bool leads() const { return rails_.has_value(); }
  bool has_met() const { return partner_.has_value(); }
  Rank peer() const { return peer_; }
  Purpose purpose() const { return purpose_; }

 private:
  struct LedTest {
    explicit LedTest(LinkTest planned) : test(std::move(planned)) {}

    LinkTest test;
    std::optional<Booking> booking;  // of its own end
  };

  void hear(const Note& note);
  void meet(const HostRecord& partner);
  void start_test(std::size_t own_rail, std::size_t partners_rail, bool cross_rail);
  void give_next_order(LedTest& led);
  void take_reply(LinkSide side, const Reply& reply);
  void serve(const Order& order);
  void pass_on_replies();
  void hang_up();

  VisitContext& context_;
  std::unique_ptr<Connection> call_;
  Rank peer_;
  Purpose purpose_;
  std::optional<std::vector<std::size_t>> rails_;
  bool introduced_ = false;
  bool said_goodbye_ = false;
  std::optional<HostRecord> partner_;
  std::map<std::uint16_t, std::unique_ptr<LedTest>> led_;  // by serial
  std::map<std::uint16_t, Booking> served_;                // by the partner's serial
};

}  // namespace gdr::fabric
