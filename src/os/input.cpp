#include <fcntl.h>

#include <cstring>
#include <set>

#include "base/errors.hpp"
#include "base/phrases.hpp"
#include "base/sizes.hpp"
#include "os/handles.hpp"
#include "os/input_files.hpp"
#include "os/system.hpp"

namespace gdr {

namespace {

std::set<std::pair<dev_t, ino_t>>& input_files() {
  static std::set<std::pair<dev_t, ino_t>> files;
  return files;
}

// A terminal or a pipe loses nothing by being written to.
void remember_input(const Fd& file) {
  struct stat status{};
  if (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode)) input_files().emplace(status.st_dev, status.st_ino);
}

// Such a file would be read as text that holds nothing, which looks like a clean result.
void refuse_other_than_text(const std::string& name, std::string_view start) {
  using namespace std::string_view_literals;
  struct Signature {
    std::string_view bytes;
    const char* advice;
  };
  constexpr auto signatures = std::to_array<Signature>({
      {"\xff\xfe", "is UTF-16; save it as UTF-8"},
      {"\xfe\xff", "is UTF-16; save it as UTF-8"},
      {"\x1f\x8b\x08", "is compressed; pipe it through zcat"},
      {"\xfd\x37zXZ\0"sv, "is compressed; pipe it through xzcat"},
      {"\x28\xb5\x2f\xfd", "is compressed; pipe it through zstdcat"},
      {"\x04\x22\x4d\x18", "is compressed; pipe it through lz4cat"},
      {"PK\x03\x04", "is a zip archive; unpack it first"},
  });
  for (const Signature& signature : signatures) {
    if (start.starts_with(signature.bytes)) throw Refusal(Exit::bad_input, say("{}: {}", name, signature.advice));
  }
  // bzip2's signature is plain letters with the block size in the middle.
  if (start.size() > 4 && start.starts_with("BZh") && start.substr(4).starts_with("1AY&SY"))
    throw Refusal(Exit::bad_input, name + ": is compressed; pipe it through bzcat");
}

}  // namespace

bool is_input_file(const struct stat& file) { return input_files().contains({file.st_dev, file.st_ino}); }

void allow_replacing(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) input_files().erase({status.st_dev, status.st_ino});
}

void read_pieces(const std::string& path, const std::function<void(std::string_view)>& take) {
  const std::string name = path == "-" ? "standard input" : path;
  bool at_start = true;
  const auto take_text = [&](std::string_view piece) {
    if (at_start) refuse_other_than_text(name, piece);
    take(at_start ? without_bom(piece) : piece);
    at_start = false;
    return true;
  };
  const Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file) remember_input(file);
  const int error = file ? read_all(file.get(), 128 * KiB, take_text) : errno;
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
