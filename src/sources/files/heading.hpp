#pragma once

#include "sources/files/outputs/output.hpp"

namespace gdr::files {

// A command, as it stands behind a shell's prompt or above a section of a bug report.
struct TypedCommand {
  std::string host;       // that it ran on, if the prompt tells
  bool is_known = false;  // its output has a parser
  Extent extent = Extent::unknown;
  std::string copied_file;  // that it prints with cat
};

TypedCommand parse_command(std::string_view command);
// "root@gpu001:~# lspci", "[admin@gpu001 ~]$ lsmod", "$ ibstat". Empty for any other line.
std::optional<TypedCommand> parse_prompt(std::string_view line);

}  // namespace gdr::files
