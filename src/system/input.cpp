#include <fcntl.h>

#include <cstring>

#include "gdr/base/errors.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/base/sizes.hpp"
#include "gdr/system/system.hpp"
#include "system/handles.hpp"

namespace gdr {

void read_pieces(const std::string& path, const std::function<void(std::string_view)>& take) {
  const std::string name = path == "-" ? "standard input" : path;
  const Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  bool first = true;
  const int error = !file ? errno : read_all(file.get(), 128 * KiB, [&](std::string_view piece) {
    if (std::exchange(first, false)) {
      if (piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff"))
        throw Refusal(Exit::bad_input, name + ": is UTF-16; save it as UTF-8");
      if (piece.starts_with("\x1f\x8b\x08"))
        throw Refusal(Exit::bad_input, name + ": is compressed; pipe it through zcat");
      piece = without_bom(piece);
    }
    take(piece);
    return true;
  });
  if (error != 0) throw Refusal(Exit::bad_input, say("{}: {}", name, std::strerror(error)));
}

std::string read_input(const std::string& path, std::int64_t limit) {
  std::string text;
  read_pieces(path, [&](std::string_view piece) {
    if (std::ssize(text) + std::ssize(piece) > limit)
      throw Refusal(Exit::bad_input, say("{}: is larger than the limit of {}", path, size_text(limit)));
    text.append(piece);
  });
  return text;
}

}  // namespace gdr
