#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

#include "base/errors.hpp"

namespace gdr {

using TakePiece = std::function<void(std::string_view)>;

// A file, or one member of an archive or a folder.
struct InputText {
  std::string name;    // for people: "lspci.txt" or "ticket.tar/lspci.txt"
  std::string member;  // its path in the archive or folder; empty for a file by itself
  // Hands over its text as UTF-8. Throws a Refusal where it is no text or is damaged.
  std::function<void(const TakePiece&)> read;
};

struct TextVisitor {
  std::function<bool(const std::string& member)> wants;
  std::function<void(const InputText&)> take;
};

// Ends the reading of a whole input, and not only of one member.
class OverLimit : public Refusal {
 public:
  explicit OverLimit(const std::string& message) : Refusal(Exit::bad_input, message) {}
};

// Visits each text in a file, an archive or a folder; "-" is standard input. Links within the last two are left out.
// Throws a Refusal that names the input.
void visit_texts(const std::string& path, const TextVisitor& visitor);

// This process has read the file as an input, under any name or as standard input.
bool is_input_file(const struct stat& file);

}  // namespace gdr
