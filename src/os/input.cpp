// The one place that reads users' files: it unpacks them, and turns their bytes into text.
#include <fcntl.h>
#include <iconv.h>

#include <cstring>
#include <filesystem>
#include <memory>
#include <set>

#include "base/limits.hpp"
#include "base/phrases.hpp"
#include "os/handles.hpp"
#include "os/input_texts.hpp"
#include "os/system.hpp"
#include "os/unpacker.hpp"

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

[[noreturn]] void refuse_input(const std::string& name, std::string_view why) {
  throw Refusal(Exit::bad_input, say("{}: {}", name, why));
}

// A stream whose first bytes can be looked at before it is read.
class PeekedStream {
 public:
  explicit PeekedStream(Pull pull) : pull_(std::move(pull)) {
    while (!ended_ && head_.size() < start_size) {
      const std::string_view piece = pull_();
      ended_ = piece.empty();
      head_ += piece;
    }
  }

  std::string_view start() const { return std::string_view(head_).substr(0, start_size); }
  std::string_view pull() {
    if (!std::exchange(head_given_, true)) return head_;
    return ended_ ? std::string_view() : pull_();
  }

 private:
  static constexpr std::size_t start_size = 1024;

  Pull pull_;
  std::string head_;
  bool head_given_ = false;
  bool ended_ = false;
};

bool has_utf16_mark(std::string_view start) { return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"); }

// Terminals use those from the bell to the carriage return, and the escape.
bool is_foreign_to_text(unsigned char byte) { return byte < 0x20 && (byte < 0x07 || byte > 0x0d) && byte != 0x1b; }

// A log that was rotated while it was written starts with NULs.
bool is_plain_text(std::string_view start) {
  start.remove_prefix(std::min(start.find_first_not_of('\0'), start.size()));
  return std::ranges::none_of(start, is_foreign_to_text);
}

// A log may hold a few stray bytes, and holes of NULs. In other data, about one byte in ten is foreign to text.
bool is_mostly_text(std::string_view start) {
  std::size_t foreign = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    const bool continues_hole = i > 0 && start[i] == '\0' && start[i - 1] == '\0';
    if (is_foreign_to_text(start[i]) && !continues_hole) ++foreign;
  }
  return foreign <= 3 + start.size() / 32;
}

void read_utf16(const std::string& name, PeekedStream& stream, const TakePiece& take) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) refuse_input(name, "is UTF-16; save it as UTF-8");
  const Release release([&] { iconv_close(converter); });
  std::string pending;
  for (auto piece = stream.pull(); !piece.empty(); piece = stream.pull()) {
    pending += piece;
    std::string text(2 * pending.size(), '\0');
    char* from = pending.data();
    char* to = text.data();
    std::size_t unread = pending.size();
    std::size_t room = text.size();
    const bool converted = iconv(converter, &from, &unread, &to, &room) != static_cast<std::size_t>(-1);
    if (!converted && errno != EINVAL) refuse_input(name, "starts as UTF-16, and is not valid UTF-16");
    pending.erase(0, pending.size() - unread);
    take(std::string_view(text).substr(0, text.size() - room));
  }
}

void read_text(const std::string& name, PeekedStream& stream, const TakePiece& take) {
  if (has_utf16_mark(stream.start())) {
    read_utf16(name, stream, take);
    return;
  }
  if (!is_mostly_text(stream.start())) refuse_input(name, "is not text");
  take(without_bom(stream.pull()));
  for (auto piece = stream.pull(); !piece.empty(); piece = stream.pull()) take(piece);
}

// Goes through one input, and enforces the limits.
class InputWalk {
 public:
  InputWalk(const std::string& path, const TextVisitor& visitor)
      : path_(path), name_(path == "-" ? "standard input" : path), visitor_(visitor) {}

  void visit_file() {
    visit_opened(Fd(path_ == "-" ? dup(STDIN_FILENO) : open(path_.c_str(), O_RDONLY | O_CLOEXEC)), {.name = name_});
  }

  void visit_folder() {
    namespace fs = std::filesystem;
    std::error_code error;
    Strings members;
    fs::recursive_directory_iterator at(path_, fs::directory_options::skip_permission_denied, error);
    for (; !error && at != fs::recursive_directory_iterator(); at.increment(error)) {
      count_member();
      std::error_code ignored;
      if (at->is_symlink(ignored) || !at->is_regular_file(ignored)) continue;
      const std::string member = at->path().lexically_relative(path_);
      if (visitor_.wants(member)) members.push_back(member);
    }
    if (error) refuse_input(name_, error.message());
    std::ranges::sort(members);
    for (const std::string& member : members) {
      const InputText text{.name = fs::path(path_) / member, .member = member};
      visit_member(text, [&] {
        visit_opened(Fd(open(text.name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)), text);
      });
    }
  }

 private:
  void visit_opened(const Fd& file, const InputText& text) {
    if (!file) refuse_input(text.name, std::strerror(errno));
    remember_input(file);
    constexpr std::size_t buffer_size = 128 * KiB;
    const auto buffer = std::make_unique_for_overwrite<char[]>(buffer_size);
    const Pull pull = [&] {
      const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), buffer.get(), buffer_size));
      if (count < 0) refuse_input(text.name, std::strerror(errno));
      return std::string_view(buffer.get(), static_cast<std::size_t>(count));
    };
    visit_bytes(pull, text, 0);
  }

  // What is not plain text goes to libarchive, which alone tells whether it is packed, and how.
  void visit_bytes(const Pull& pull, const InputText& text, int depth) {
    PeekedStream stream(pull);
    if (is_plain_text(stream.start()) || has_utf16_mark(stream.start())) {
      visit_text(stream, text);
      return;
    }
    if (depth >= limits::packing_depth) refuse_input(text.name, say("lies within more than {} archives", depth));
    Unpacker unpacker(text.name, [&] { return stream.pull(); });
    const auto first = unpacker.next_member();
    if (first && !first->path.empty()) {
      visit_archive(unpacker, first, text, depth);
      return;
    }
    PeekedStream content(first ? Pull([&] { return count_bytes(unpacker.pull()); }) : Pull([] { return ""; }));
    visit_text(content, text);
  }

  void visit_archive(Unpacker& unpacker, std::optional<Unpacker::Member> member, const InputText& archive, int depth) {
    for (; member; member = unpacker.next_member()) {
      count_member();
      // A zip file may give a member's size only after its bytes.
      count_size(member->size);
      const Pull pull = [&] { return member->size > 0 ? unpacker.pull() : count_bytes(unpacker.pull()); };
      if (!member->is_file || !visitor_.wants(member->path)) continue;
      const InputText text{.name = say("{}/{}", archive.name, member->path), .member = member->path};
      visit_member(text, [&] { visit_bytes(pull, text, depth + 1); });
    }
  }

  // The visitor learns why a member cannot be opened when it reads it, and decides whether that ends the walk.
  void visit_member(InputText text, const std::function<void()>& visit) {
    try {
      visit();
    } catch (const OverLimit&) {
      throw;
    } catch (const Refusal& refusal) {
      text.read = [&](const TakePiece& /*take*/) { throw refusal; };
      visitor_.take(text);
    }
  }

  void visit_text(PeekedStream& stream, InputText text) {
    text.read = [&](const TakePiece& take) { read_text(text.name, stream, take); };
    visitor_.take(text);
  }

  void count_member() {
    if (++members_ > limits::members)
      throw OverLimit(say("{}: has more than the limit of {} members", name_, limits::members));
  }

  void count_size(std::int64_t size) {
    if (size > limits::unpacked - bytes_)
      throw OverLimit(say("{}: unpacks to more than the limit of {}", name_, size_text(limits::unpacked)));
    bytes_ += std::max<std::int64_t>(size, 0);
  }

  std::string_view count_bytes(std::string_view piece) {
    count_size(std::ssize(piece));
    return piece;
  }

  const std::string& path_;
  std::string name_;
  const TextVisitor& visitor_;
  std::size_t members_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace

bool is_input_file(const struct stat& file) { return input_files().contains({file.st_dev, file.st_ino}); }

void allow_replacing(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) input_files().erase({status.st_dev, status.st_ino});
}

void visit_texts(const std::string& path, const TextVisitor& visitor) {
  InputWalk walk(path, visitor);
  std::error_code ignored;
  if (path != "-" && std::filesystem::is_directory(path, ignored)) {
    walk.visit_folder();
  } else {
    walk.visit_file();
  }
}

// The members of an archive come one after the other, each on a new line.
void read_pieces(const std::string& path, const std::function<void(std::string_view)>& take) {
  bool is_first = true;
  const auto take_text = [&](const InputText& text) {
    if (!std::exchange(is_first, false)) take("\n");
    text.read(take);
  };
  const TextVisitor visitor{.wants = [](const std::string& /*member*/) { return true; }, .take = take_text};
  InputWalk(path, visitor).visit_file();
}

std::string read_input(const std::string& path, std::int64_t limit) {
  std::string text;
  read_pieces(path, [&](std::string_view piece) {
    if (std::ssize(text) + std::ssize(piece) > limit)
      throw OverLimit(say("{}: is larger than the limit of {}", path, size_text(limit)));
    text.append(piece);
  });
  return text;
}

}  // namespace gdr
