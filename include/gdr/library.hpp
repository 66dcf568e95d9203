#pragma once

#include <span>
#include <stdexcept>

#include "checks/libraries/library_names.hpp"
#include "checks/libraries/versions.hpp"
#include "checks/routes/routes.hpp"
#include "gdr/codes.hpp"

// A library that jobs bring. Each has one folder in checks/libraries, and one row in checks/registry.cpp.
namespace gdr {

class Channel;
class Reader;
struct Check;
struct Consumer;
struct Facts;
struct LibraryTask;
struct Nic;
struct Node;
struct Port;
struct RuleSet;
struct Setting;

// How a job sets up a connection on one port. It takes the smaller MTU of the two ends.
struct PortChoice {
  bool used = true;  // its list of devices admits the port
  int gid_index = 0;
  int partition_index = 0;
  int service_level = 0;
  int traffic_class = 0;
  bool prefers_data_direct = false;
};

// How --prove runs the real library on one GPU.
struct LibraryProof {
  void (*run)(Channel&, const LibraryTask&) = nullptr;  // the body of each worker
  std::size_t ranks = 1;                                // the number of workers
  bool (*is_unsafe)(const Node&) = nullptr;             // the job's settings forbid a run
};

// Any member but the title may be left out. A list of names is one text, with spaces between them.
struct Library {
  std::string_view name;   // its word in --require and --prove, its key in reports, and the area of its checks
  std::string_view title;  // its name in a sentence

  // What is read on its behalf. No other variable or settings file enters a recording.
  const char* soname = nullptr;
  std::string_view wheel_folder;  // where a Python environment has that file, under site-packages
  std::string_view bundled_as;    // a renamed copy there, which its wheel loads whatever the library path says
  bool has_file_option = false;   // --NAME-library names the copy that jobs use
  std::string_view variables;
  std::string_view private_variables;                // of these, only whether they are set is recorded
  Strings (*settings_files)(const Node&) = nullptr;  // every file that some version reads, the one that wins first
  void (*read)(const Reader&, Node&) = nullptr;      // anything else; it may use what the members above have found
  std::string_view public_names;                     // of files and folders, which a redacted capture keeps

  std::span<const Change> changes;  // its table of versions
  std::span<const Defect> defects;
  std::string (*version)(const Facts&) = nullptr;  // empty where it is not installed, or did not say

  // Its judgement.
  std::vector<const Check*> checks;            // the first reports its answer and carries a requirement
  Consumer (*assess)(const Facts&) = nullptr;  // whether it will use GDR
  // The setting that keeps it off a route that it picks without falling back. Empty where it will not pick the route.
  std::string_view (*opt_out_of)(const Facts&, Route) = nullptr;
  bool (*lists_nic)(const Node&, const Nic&) = nullptr;  // the job's list of devices asks for this NIC
  PortChoice (*choose_port)(const Node&, const Nic&, const Port&) = nullptr;
  // What all hosts of a job must have alike, besides its version: variables of the environment, and anything else.
  std::string_view shared_variables;
  std::vector<Setting> (*shared_settings)(const Facts&) = nullptr;
  std::string (*keep_to_rails)(const Facts&) = nullptr;  // the command that sets its list of NICs to the rails
  std::string_view far_nics_list;  // that list's variable, if it uses other NICs beside a GPU's nearest
  bool needs_every_nic = false;    // so a site that requires it has every pair proven

  // For `explain`.
  std::vector<RuleSet> (*log_rules)() = nullptr;
  std::string_view topics;  // the words by which a user asks about it
  std::vector<Code> topic_codes;

  // These run in workers, and are in its folder `live`.
  bool (*hides_version)(const Node&) = nullptr;  // the installed copy must be asked
  void (*ask_version)(Channel&, const Node&) = nullptr;
  LibraryProof proof;
};

// In the order of the report.
const std::vector<const Library*>& libraries();
// Null for any other name.
const Library* find_library(std::string_view name);
// By the rules of the first library that has any, which are those that `fabric` follows.
PortChoice jobs_port_choice(const Node& node, const Nic& nic, const Port& port);

// Whether a recording keeps this variable's value, or only that it is set.
bool is_recorded_variable(std::string_view name);
bool is_private_variable(std::string_view name);

constexpr bool is_listed(std::string_view name, std::string_view list) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(' '));
    if (word == name) return true;
    list = word == list ? std::string_view() : list.substr(word.size() + 1);
  }
  return false;
}

// The name of a variable in one of these lists. Any other would always read as unset, so it does not compile.
template <const std::string_view&... Lists>
struct VariableIn {
  consteval VariableIn(const char* declared) : name(declared) {
    if (!(is_listed(name, Lists) || ...)) throw std::invalid_argument("add this variable to its library's list");
  }

  std::string_view name;
};

}  // namespace gdr
