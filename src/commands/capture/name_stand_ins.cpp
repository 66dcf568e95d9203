#include "commands/capture/stand_ins.hpp"

#include "base/algorithms.hpp"
#include "gdr/library.hpp"

namespace gdr {
namespace {

bool is_letter_at(std::string_view text, std::size_t index) { return index < text.size() && is_letter(text[index]); }

bool joins_words_at(std::string_view text, std::size_t index) {
  if (index >= text.size()) return false;
  return is_letter_or_digit(text[index]) || text[index] == '_' || text[index] == '-';
}

// A short name or a plain word may be part of another by chance, as core is of mlx5_core, so it counts only alone.
std::string replace_name(const std::string& text, const std::string& name, std::string_view stand_in) {
  constexpr std::size_t shortest_unmistakable = 5;
  if (name.size() < 2) return text;
  const bool unmistakable = name.size() >= shortest_unmistakable && name.find_first_of("0123456789-.") != name.npos;
  std::string result;
  std::size_t done = 0;
  for (auto at = text.find(name); at != text.npos; at = text.find(name, at + name.size())) {
    const bool stands_alone = !joins_words_at(text, at - 1) && !joins_words_at(text, at + name.size());
    if (!stands_alone && !unmistakable) continue;
    result.append(text, done, at - done).append(stand_in);
    done = at + name.size();
  }
  return result.append(text, done);
}

// A name that says what a file is, and nothing of whose it is. Judgement depends on several of them.
bool is_common_name(std::string_view part) {
  const auto is_version = [](std::string_view rest) { return rest.find_first_not_of("0123456789.-") == rest.npos; };
  const auto is_product = [&](std::string_view name) {
    return part.starts_with(name) && is_version(part.substr(name.size()));
  };
  if (std::ranges::any_of(std::array{"", "cuda", "python", "lib"}, is_product)) return true;
  for (const Library* library : libraries()) {
    if (is_product(library->name) || is_listed(part, library->public_names)) return true;
  }
  const bool is_library = part.starts_with("lib") && contains(part, ".so");
  const bool is_wheel = part.ends_with(".dist-info");  // only those of known libraries are recorded
  static const Strings common = words(
      "~ home etc usr local opt run var tmp dev shm share bin libexec stubs compat targets nvidia driver torch "
      "site-packages dist-packages x86_64-linux-gnu aarch64-linux-gnu x86_64-linux sbsa-linux mellanox rocm "
      "libibverbs libibverbs.d");
  return is_library || is_wheel || has(common, part);
}

// The kernel chooses the names there. Anywhere else, even under /opt or /usr, a folder may be named after a project.
bool is_kernel_path(std::string_view path) {
  const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
  return is_device || path.starts_with("/sys/") || path.starts_with("/proc/");
}

// Applies `replace` to each piece between the separators, which stay as they are.
template <class Replace>
std::string replace_pieces(std::string_view text, std::string_view separators, Replace replace) {
  std::string result;
  while (!text.empty()) {
    const std::string piece(text.substr(0, text.find_first_of(separators)));
    if (!piece.empty()) result += replace(piece);
    result += text.substr(piece.size(), 1);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return result;
}

}  // namespace

std::string NameStandIns::without_host(std::string text) const {
  // Each name first becomes a newline, since the short name could be part of the stand-in.
  if (contains(host_, ".")) text = replace_name(text, host_, "\n");
  if (replaces_short_name_) text = replace_name(text, std::string(cut(host_, '.').first), "\n");
  return replace_all(text, "\n", host_stand_in);
}

std::string NameStandIns::without_users(std::string text) const {
  for (const std::string& user : users_) text = replace_name(text, user, "\n");
  return replace_all(text, "\n", user_stand_in);
}

std::string NameStandIns::for_path(std::string_view path) {
  const bool keeps_folders = is_kernel_path(path);
  return replace_pieces(path, "/", [&](const std::string& part) {
    if (is_common_name(part)) return part;
    if (keeps_folders) return without_host(without_users(part));
    const std::size_t number = numbers_.emplace(part, numbers_.size() + 1).first->second;
    // That word marks the libcuda of a forward-compatibility package.
    return say("redacted-{}{}", number, contains(part, "compat") ? "-compat" : "");
  });
}

std::string NameStandIns::in_value(std::string_view value) {
  return replace_pieces(value, ":,\"'\r", [&](const std::string& piece) {
    // The slash of a subnet, as in 10.0.0.0/8 or fd00::/64, makes no path.
    const bool is_subnet =
        piece.find_first_not_of("0123456789abcdef./ ") == piece.npos && !is_letter_at(piece, piece.find('/') + 1);
    const bool is_file = contains(piece, "/") || piece.ends_with(".conf") || piece.ends_with(".xml");
    if (is_subnet || !is_file) return piece;
    const std::string_view path = trim(piece);
    return replace_all(piece, path, for_path(path));
  });
}

std::string NameStandIns::in_text(std::string_view text) {
  return replace_pieces(text, "= \n\r\t:\"'()[]", [&](const std::string& piece) {
    if (piece.starts_with('/')) return for_path(piece);
    const std::size_t before_path = std::min(piece.find(",/"), piece.size());
    const std::string head = without_host(piece.substr(0, before_path));
    return before_path == piece.size() ? head : head + "," + for_path(piece.substr(before_path + 1));
  });
}

}  // namespace gdr
