#pragma once

#include "core/pages/render.hpp"
#include "gdr/policy.hpp"
#include "os/system.hpp"

namespace gdr {

struct Command;

// What was typed.
struct Options {
  const Command* command = nullptr;
  Environment environment;  // of this process
  Clock::time_point start;  // of the process; --timeout counts from here

  std::string format;  // one of the command's
  std::string output;
  std::string colour = "auto";
  bool verbose = false;

  std::map<std::string, std::string, std::less<>> flags;  // the command's own, by their names without dashes
  PolicyOptions policy;
  Strings words;
  Strings command_line;  // what follows "--", for a command that runs another

  std::string help;  // or the version: print this, and do nothing else

  bool has_flag(std::string_view name) const { return flags.contains(name); }
  std::optional<std::string> flag(std::string_view name) const;
};

struct Flag {
  std::string name;
  std::string placeholder;  // empty for a switch
  std::string help;
  bool is_among_words = false;  // each of its values joins the command's words
};

// A command declares itself in its own file. Parsing, --help and the advice on slips all come from this.
struct Command {
  std::string name;
  std::string help;
  Strings formats;  // the first is the default
  Flag words;       // what follows the options; without a name, the command takes nothing there
  std::vector<Flag> flags;
  Strings policy;  // the names of the policy options that it takes
  bool takes_command_line = false;
  int (*run)(const Options&);  // returns the exit status, or throws a Refusal
};

Command check_command();
Command list_command();
Command topo_command();
Command capture_command();
Command explain_command();
Command job_command();
Command fleet_command();
Command diff_command();
Command fabric_command();

// In the order of --help. The first is the default.
const std::vector<Command>& commands();

Style style_for(const Options& options);

}  // namespace gdr
