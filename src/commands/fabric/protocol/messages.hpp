#pragma once

#include <variant>

#include "checks/links/records.hpp"

// What hosts say to each other and to their workers. A message is one line of printable ASCII.
namespace gdr::fabric {

constexpr int protocol_number = 2;

// docs/fabric.md states these to users.
namespace most {
constexpr std::size_t hosts = 16384;
constexpr std::size_t rails = 64;
constexpr std::size_t list_items = 80;
constexpr std::size_t text_bytes = 500;
constexpr std::size_t line_bytes = 524288;
constexpr std::size_t hello_bytes = 512;
constexpr std::size_t strangers = 64;  // connections that have not yet shown the token
constexpr std::size_t links_of_a_host = 1024;
}  // namespace most

enum class Purpose { first_round, second_round, reporting };
constexpr auto names_of(Purpose /*unused*/) {
  return std::to_array<std::string_view>({"first-round", "second-round", "reporting"});
}

// The first line in each direction. Its form never changes, so that any two versions can tell that they differ.
struct Hello {
  Rank rank = 0;
  std::uint64_t password = 0;
  std::string version;
  std::uint32_t host_count = 0;
  Purpose purpose = Purpose::first_round;
  std::int32_t join_milliseconds = 0;  // how much longer the sender waits for late hosts

  auto members() { return std::tie(rank, password, version, host_count, purpose, join_milliseconds); }
};

// Sent where there is nothing else to say, so that silence means trouble.
struct Alive {
  auto members() { return std::tie(); }
};

// Ends a visit; or, from the host that collects the records, the run.
struct Goodbye {
  std::string report_file;  // where the report on the whole run was written

  auto members() { return std::tie(report_file); }
};

// A scratch buffer, as a remote NIC addresses it.
struct Window {
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  bool needs_read_back = false;  // a write has surely arrived only once it has been read back
  std::uint32_t timing_key = 0;  // of a second registration, with relaxed ordering; only in a timed test

  auto members() { return std::tie(address, key, needs_read_back, timing_key); }
};

// What one end gives the other for a single test.
struct Offer {
  std::string endpoint;  // only workers read it
  bool pulls = false;    // it can read remote memory, but not write it
  Window host;
  std::optional<Window> gpu;

  auto members() { return std::tie(endpoint, pulls, host, gpu); }
};

// One step for one end.
struct Order {
  std::uint16_t link = 0;  // its serial
  std::uint8_t rail = 0;
  Step step = Step::reserve;
  bool timed = false;          // open: the link will be timed
  bool same_machine = false;   // open: the other end runs under the same kernel
  std::optional<Offer> offer;  // connect: the other end's
  Transfer transfer;
  bool pull = false;       // move, time: this end is the receiver
  std::uint64_t seed = 0;  // of the transfer's bytes

  auto members() { return std::tie(link, rail, step, timed, same_machine, offer, transfer, pull, seed); }
};

struct Reply {
  std::uint16_t link = 0;
  std::optional<Trouble> trouble;
  std::optional<Offer> offer;  // open
  PortView port;               // open
  std::int32_t megabits = 0;   // time

  auto members() { return std::tie(link, trouble, offer, port, megabits); }
};

using Note = std::variant<Hello, Alive, Goodbye, Order, Reply, HostRecord, LinkRecord, Absence>;

// Without the newline. Text is made printable, and text and lists are cut to their limits.
std::string write_note(Note note);
// Nothing where the line is not exactly one message within the limits.
std::optional<Note> read_note(std::string_view line);

// A checksum that is the same on every machine. It is no cryptography.
std::uint64_t checksum(std::string_view text);

}  // namespace gdr::fabric
