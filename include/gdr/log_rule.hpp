#pragma once

#include "checks/logs/meanings.hpp"
#include "gdr/log_facts.hpp"

// Recognises what programs and the kernel print. The rules are in checks/logs and in the folder of each library.
namespace gdr {

// What a line shows about its host, which changes what other lines of that host mean.
enum class Sign { none, gdr_in_use, no_verbs_network, dmabuf_supported, own_address, has_plugin, lacks_plugin };

// The matcher cannot find a shorter one.
constexpr std::size_t shortest_keyword = 7;

struct Rule {
  // In lower case, with * for any text. The part before the first * is the keyword that a log is searched for.
  std::string_view pattern;
  Meaning meaning;
  std::optional<Operation> operation;  // the line has a number, and that decides the meaning
  bool needs_number = false;           // without a number the line may be a healthy one
  Sign shows = Sign::none;
  Sign counts_only_with = Sign::none;
  Sign counts_only_without = Sign::none;
  Sign counts_only_beside = Sign::none;  // another host shows that, and not what this line shows
  std::optional<Code> makes_likeliest;   // wherever it is among another line's causes
  bool is_device_fault = false;          // the kernel says so of the device, even if that works again now
  bool is_symptom = false;               // it shows that GDR is not used, and nothing of why
  // Notes the facts that the line gives.
  void (*tells)(const FactLine& line, LoggedProcess& process) = nullptr;
  bool only_tells = false;  // such a rule gives way to every other
};

// Who prints a message. Root's programs and the kernel are the same for every job on the node.
enum class Printer { job, root, kernel };

// The rules for what one program prints.
struct RuleSet {
  std::string_view title;  // the program's name, as a page gives it
  std::span<const Rule> rules;
  Printer printer = Printer::job;
  // The library that `--prove` must run to settle a message for which `needs_proof` is true.
  std::string_view proof = "";
  bool (*needs_proof)(const Meaning& meaning) = nullptr;
  std::string_view library = "";  // the word of `--require` that asks what this program needs
};

// Where a line fits two rules, the one in the earlier set counts.
const std::vector<RuleSet>& rule_sets();

struct LogMessage {
  const RuleSet* program;
  const Rule* rule;
  Meaning meaning;
  std::size_t position;  // of the keyword
};

// The first rule that fits the line. A healthy line may fit too, and then has no causes.
std::optional<LogMessage> recognise(std::string_view line);
// The same, among the keywords that start from `first` up to `last` in the text.
std::optional<LogMessage> recognise_between(std::string_view text, std::size_t first, std::size_t last);

// Notes the facts that a recognised line gives, if any.
void note_facts(const LogMessage& message, std::string_view line, int gpu, LoggedProcess& process);

// A line that has none of these, in any case, fits no rule.
const Strings& message_keywords();

// Whether the text starts like the shape, in which x stands for a hexadecimal digit.
bool starts_in_shape(std::string_view text, std::string_view shape);
// The PCI address that a line of the kernel is about, which may lack its domain or its function; or empty.
std::string pci_device_in(std::string_view line);

// The errno or the completion status that a text in lower case gives by name or in the library's words.
std::optional<int> errno_named_in(std::string_view text);
std::optional<int> status_named_in(std::string_view text);

// The number that a line in lower case gives for the operation. The rule's keyword starts at `keyword_at`.
std::optional<int> number_in(std::string_view line, std::size_t keyword_at, Operation operation);

}  // namespace gdr
