#pragma once

#include <variant>

#include "checks/links/records.hpp"
#include "os/drivers/endpoint.hpp"

// What hosts say to each other and to their workers. A message is one line of JSON.
namespace gdr::fabric {

constexpr int protocol_number = 4;

namespace most {
constexpr std::size_t text_bytes = 2000;
constexpr std::size_t line_bytes = 524288;
constexpr std::size_t hello_bytes = 1024;
constexpr std::size_t strangers = 64;  // connections that have not yet shown the key
}  // namespace most

enum class Purpose { first_round, second_round, reporting };
constexpr auto names_of(Purpose /*unused*/) {
  return std::to_array<std::string_view>({"first-round", "second-round", "reporting"});
}

// The members of Hello, Welcome, Denial and Terms are never renamed, so that two versions can tell that they differ.

// The caller's first line.
struct Hello {
  Rank from = 0;
  Rank to = 0;
  std::string credential;  // with MUNGE: it carries the caller's key
  std::string nonce;
  std::string mac;

  GDR_FIELDS(from, to, credential, nonce, mac)
};

// The answer to a caller that knows the key. Every later line is sealed with a key made from both nonces.
struct Welcome {
  std::string nonce;
  std::string mac;

  GDR_FIELDS(nonce, mac)
};

// The answer to any other hello.
struct Denial {
  bool knows_key = false;  // but it takes this host for another

  GDR_FIELDS(knows_key)
};

// How much longer the sender waits for late hosts, and for the last records. It is sent on an idle connection, so that
// a silent host can be counted as lost.
struct Countdown {
  std::int32_t join_milliseconds = 0;
  std::int32_t report_milliseconds = 0;

  GDR_FIELDS(join_milliseconds, report_milliseconds)
};

// The first sealed line in each direction. Hosts work together only where the first five agree.
struct Terms {
  std::string version;
  std::uint32_t host_count = 0;
  std::string host_list;  // a digest; empty with a token, since pods may know each other by different names
  std::string options;
  std::string job;  // empty with a token, and where no launcher names one
  Purpose purpose = Purpose::first_round;
  Countdown countdown;

  GDR_FIELDS(version, host_count, host_list, options, job, purpose, countdown)
};

// Which host the sender takes to be collecting the records, and how far away that is.
struct Standing {
  bool top_is_late = false;
  Rank top = 0;
  std::uint8_t hops = 0;
  std::uint16_t followers = 0;  // only to its parent: itself and the hosts that send their records through it

  auto operator<=>(const Standing&) const = default;

  GDR_FIELDS(top_is_late, top, hops, followers)
};

// Ends a visit; or, from the host that collects the records, the run.
struct Goodbye {
  bool reported = false;    // there is a report on the whole run
  std::string report_file;  // where it was written
  bool all_came = false;    // it lacks no host

  GDR_FIELDS(reported, report_file, all_came)
};

// A scratch buffer, as a remote NIC addresses it.
struct Window {
  RemoteRegion compared;
  RemoteRegion timed;  // a second registration, with relaxed ordering; only in a timed test

  GDR_FIELDS(compared, timed)
};

// What one end gives the other for a single test.
struct Offer {
  std::vector<EndpointDescription> endpoints;  // several in a timed test
  bool pulls = false;                          // it can read remote memory, but not write it
  Window host;
  std::optional<Window> gpu;

  GDR_FIELDS(endpoints, pulls, host, gpu)
};

// One step for one end.
struct Order {
  std::uint16_t link = 0;  // its serial
  std::uint8_t rail = 0;
  LinkStep step = LinkStep::open;
  bool timed = false;          // open: the link will be timed
  std::optional<Offer> offer;  // connect: the other end's
  TestMessage transfer;
  bool pull = false;              // move, time: this end is the receiver
  std::uint64_t seed = 0;         // of the transfer's bytes
  std::int32_t milliseconds = 0;  // time: for how long

  GDR_FIELDS(link, rail, step, timed, offer, transfer, pull, seed, milliseconds)
};

struct Reply {
  std::uint16_t link = 0;
  Attempt attempt;
  std::optional<Interruption> interruption;
  std::optional<Offer> offer;      // open
  PortView port;                   // open
  std::int32_t megabits = 0;       // time
  std::vector<CounterRise> rises;  // count

  GDR_FIELDS(link, attempt, interruption, offer, port, megabits, rises)
};

// The orders for one host, which it carries out side by side. Each is for another link. The first set of a
// visit is empty, and asks for a turn with the workers.
struct Orders {
  std::vector<Order> items;

  GDR_FIELDS(items)
};

struct Replies {
  std::vector<Reply> items;

  GDR_FIELDS(items)
};

using Note = std::variant<Hello, Welcome, Denial, Terms, Countdown, Standing, Goodbye, Orders, Replies, HostRecord,
                          Finish, LinkRecord, Absence>;

// Without the newline. Text is made printable ASCII, and text and lists are cut to their limits.
std::string write_note(Note note);
// Nothing where the line is not exactly one message. What it holds is cut in the same way.
std::optional<Note> read_note(std::string_view line);

// A checksum that is the same on every machine. It is no cryptography.
std::uint64_t checksum(std::string_view text);

}  // namespace gdr::fabric
