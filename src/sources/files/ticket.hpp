#pragma once

#include "gdr/facts.hpp"
#include "sources/files/shown.hpp"

// The files that a support ticket brings, as a source of facts. docs/files.md describes them.
namespace gdr {

extern const Source ticket_files;

// What the files show of one node.
struct Ticket {
  Recording recording;
  std::map<std::string, std::string> places;  // "file:line", by the key of each answer and by "GPU x NIC"
  std::map<files::ShownLog::Subject, std::string> log_places;
  Strings notes;  // what could not be read, and what was assumed
  bool names_are_guessed = false;
};

struct GivenFiles {
  enum class Kind { node, job_logs, own_format, unknown };

  Kind kind = Kind::node;
  Ticket ticket;  // of a node
  // Of a single file that has one of gdr-doctor's own formats, or seems meant to; or why none is of use.
  std::string text;
};

// Knows each file by its content. Throws a Refusal where they contradict each other, or the only one is past a limit.
GivenFiles read_given_files(const Strings& paths);
// Throws a Refusal for contradictions.
Ticket make_ticket(files::Shown shown);

// The source of evidence that has no line.
inline const std::string not_in_files = "not in the files";
// Rewrites the evidence so that it names the file and the line.
void cite_files(const Ticket& ticket, const Node& node, std::vector<Finding>& findings);
// The fewest stock commands that would show what the files do not.
Strings commands_to_ask_for(const Ticket& ticket, const Facts& facts, const Finding* root_cause);

}  // namespace gdr
