#pragma once

#include <variant>

#include "checks/links/records.hpp"
#include "os/drivers/endpoint.hpp"

// What hosts say to each other and to their workers. A message is one line of JSON.
namespace gdr::fabric {

constexpr int protocol_number = 3;

namespace most {
constexpr std::size_t text_bytes = 2000;
constexpr std::size_t line_bytes = 524288;
constexpr std::size_t hello_bytes = 512;
constexpr std::size_t strangers = 64;  // connections that have not yet shown the token
}  // namespace most

enum class Purpose { first_round, second_round, reporting };
constexpr auto names_of(Purpose /*unused*/) {
  return std::to_array<std::string_view>({"first-round", "second-round", "reporting"});
}

// The first line in each direction. Its members are never renamed, so that two versions can tell that they differ.
struct Hello {
  Rank rank = 0;
  std::uint64_t password = 0;
  std::string version;
  std::uint32_t host_count = 0;
  Purpose purpose = Purpose::first_round;
  std::int32_t join_milliseconds = 0;  // how much longer the sender waits for late hosts

  void fields(auto visit) {
    visit("rank", rank);
    visit("password", password);
    visit("version", version);
    visit("host-count", host_count);
    visit("purpose", purpose);
    visit("join-milliseconds", join_milliseconds);
  }
};

// Sent where there is nothing else to say, so that silence means trouble.
struct Alive {
  void fields(auto /*visit*/) {}
};

// Ends a visit; or, from the host that collects the records, the run.
struct Goodbye {
  std::string report_file;  // where the report on the whole run was written

  void fields(auto visit) { visit("report-file", report_file); }
};

// A scratch buffer, as a remote NIC addresses it.
struct Window {
  RemoteRegion compared;
  RemoteRegion timed;  // a second registration, with relaxed ordering; only in a timed test

  void fields(auto visit) {
    visit("compared", compared);
    visit("timed", timed);
  }
};

// What one end gives the other for a single test.
struct Offer {
  EndpointDescription endpoint;
  bool pulls = false;  // it can read remote memory, but not write it
  Window host;
  std::optional<Window> gpu;

  void fields(auto visit) {
    visit("endpoint", endpoint);
    visit("pulls", pulls);
    visit("host", host);
    visit("gpu", gpu);
  }
};

// One step for one end.
struct Order {
  std::uint16_t link = 0;  // its serial
  std::uint8_t rail = 0;
  LinkStep step = LinkStep::reserve;
  bool timed = false;          // open: the link will be timed
  bool same_machine = false;   // open: the other end runs under the same kernel
  std::optional<Offer> offer;  // connect: the other end's
  TestMessage transfer;
  bool pull = false;       // move, time: this end is the receiver
  std::uint64_t seed = 0;  // of the transfer's bytes

  void fields(auto visit) {
    visit("link", link);
    visit("rail", rail);
    visit("step", step);
    visit("timed", timed);
    visit("same-machine", same_machine);
    visit("offer", offer);
    visit("transfer", transfer);
    visit("pull", pull);
    visit("seed", seed);
  }
};

struct Reply {
  std::uint16_t link = 0;
  Attempt attempt;
  std::optional<Interruption> interruption;
  std::optional<Offer> offer;  // open
  PortView port;               // open
  std::int32_t megabits = 0;   // time

  void fields(auto visit) {
    visit("link", link);
    visit("attempt", attempt);
    visit("interruption", interruption);
    visit("offer", offer);
    visit("port", port);
    visit("megabits", megabits);
  }
};

using Note = std::variant<Hello, Alive, Goodbye, Order, Reply, HostRecord, LinkRecord, Absence>;

// Without the newline. Text is made printable ASCII, and text and lists are cut to their limits.
std::string write_note(Note note);
// Nothing where the line is not exactly one message. What it holds is cut in the same way.
std::optional<Note> read_note(std::string_view line);

// A checksum that is the same on every machine. It is no cryptography.
std::uint64_t checksum(std::string_view text);

}  // namespace gdr::fabric
