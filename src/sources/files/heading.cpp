#include "sources/files/scanner.hpp"

#include "base/algorithms.hpp"

namespace gdr::files {
namespace {

// An argument that is no option selects devices, and so do lspci's -s and -d, which take one.
bool selects_devices(const std::string& program, const Strings& arguments) {
  return std::ranges::any_of(arguments, [&](const std::string& argument) {
    const bool is_joined =
        program == "lspci" ? argument.find_first_of(":.") != argument.npos : argument.starts_with("-d");
    return !argument.starts_with('-') || is_joined;
  });
}

bool passes_all_lines(const std::string& stage) {
  const Strings parts = words(stage);
  return !parts.empty() && is_one_of(parts[0], {"tee", "cat"});
}

}  // namespace

TypedCommand parse_command(std::string_view command) {
  const Strings stages = split(command, "|");
  Strings parts = words(stages.empty() ? "" : stages[0]);
  std::erase_if(parts, [](const std::string& word) { return word == "sudo" || word.starts_with("2>"); });
  TypedCommand typed;
  if (!std::all_of(stages.begin() + (stages.empty() ? 0 : 1), stages.end(), passes_all_lines))
    typed.extent = Extent::part;
  if (parts.empty()) return typed;
  const std::string program(base_name(parts[0]));
  const Strings arguments(parts.begin() + 1, parts.end());
  if (program == "grep") typed.extent = Extent::part;
  if (program == "cat" && arguments.size() == 1 && typed.extent != Extent::part) typed.copied_file = arguments[0];
  const bool lists = is_one_of(program, {"lspci", "lsmod", "ibstat", "ibv_devinfo"});
  typed.is_known = lists || is_one_of(program, {"dmesg", "dmesg:", "dmidecode"}) ||
                   (program == "nvidia-smi" && has(arguments, "topo"));
  // Of several commands on one line, it is not known which printed what.
  const bool is_one_command = command.find_first_of(";&") == command.npos || contains(command, "2>&1");
  if (lists && is_one_command && selects_devices(program, arguments)) typed.extent = Extent::part;
  return typed;
}

std::optional<TypedCommand> parse_prompt(std::string_view line) {
  constexpr std::size_t longest_prompt = 200;
  constexpr std::size_t longest_command = 1000;
  const std::size_t sign = line.substr(0, longest_prompt).find_first_of("$#");
  if (sign == line.npos || (sign + 1 < line.size() && line[sign + 1] != ' ')) return std::nullopt;
  const std::string_view prompt = trim(line.substr(0, sign));
  const bool names_user = contains(prompt, "@") && !contains(prompt, ": ");
  if (!names_user && contains(prompt, " ")) return std::nullopt;
  TypedCommand typed = parse_command(line.substr(sign + 1, longest_command));
  // Without a user's name, the sign may as well start a comment or end a word of a legend.
  const bool says_nothing = !typed.is_known && typed.extent != Extent::part && typed.copied_file.empty();
  if (!names_user && says_nothing && line[sign] == '#' && sign + 1 < line.size()) return std::nullopt;
  const std::string_view host = value_after(prompt, "@", ":. ]");
  if (typed.is_known && is_plain_name(host)) typed.host = host;
  return typed;
}

}  // namespace gdr::files
