// A message is its kind and then its members in order, one word each. A list starts with its length, and an optional
// member with 0 or 1. In text, %s stands for a space and %p for a percent sign; % alone is the empty text.
#include "commands/fabric/protocol/messages.hpp"

#include <charconv>

#include "base/quoting.hpp"

namespace gdr::fabric {
namespace {

constexpr auto note_kinds =
    std::to_array<std::string_view>({"hello", "alive", "goodbye", "order", "reply", "host", "link", "absence"});
static_assert(note_kinds.size() == std::variant_size_v<Note>);

template <class T>
concept HasMembers = requires(T record) { record.members(); };

class NoteWriter {
 public:
  explicit NoteWriter(std::string_view kind) : line_(kind) {}
  const std::string& line() const { return line_; }

  void put(const std::string& text) {
    const std::string plain = printable(text).substr(0, most::text_bytes);
    put_word(plain.empty() ? "%" : replace_all(replace_all(plain, "%", "%p"), " ", "%s"));
  }
  template <std::integral Number>
  void put(Number number) {
    put_word(std::to_string(number));
  }
  template <class Enum>
    requires std::is_enum_v<Enum>
  void put(Enum value) {
    put_word(name_of(value));
  }
  template <class Item>
  void put(std::optional<Item>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <class Item>
  void put(std::vector<Item>& items) {
    items.resize(std::min(items.size(), most::list_items));
    put(items.size());
    for (Item& item : items) put(item);
  }
  template <HasMembers Record>
  void put(Record& record) {
    std::apply([&](auto&... members) { (put(members), ...); }, record.members());
  }

 private:
  void put_word(std::string_view word) { line_.append(" ").append(word); }

  std::string line_;
};

// Each `get` returns false where the next words are not a value of that type.
class NoteReader {
 public:
  explicit NoteReader(std::string_view words) : rest_(words) {}
  bool at_end() const { return rest_.empty(); }

  bool get(std::string& text) {
    const std::string_view word = next_word();
    text = word == "%" ? "" : replace_all(replace_all(std::string(word), "%s", " "), "%p", "%");
    return !word.empty() && text.size() <= most::text_bytes;
  }
  bool get(bool& flag) {
    const std::string_view word = next_word();
    flag = word == "1";
    return flag || word == "0";
  }
  template <std::integral Number>
  bool get(Number& number) {
    const std::string_view word = next_word();
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size();
  }
  template <class Enum>
    requires std::is_enum_v<Enum>
  bool get(Enum& value) {
    const std::optional<Enum> named = from_name<Enum>(next_word());
    value = named.value_or(value);
    return named.has_value();
  }
  template <class Item>
  bool get(std::optional<Item>& item) {
    bool present = false;
    return get(present) && (!present || get(item.emplace()));
  }
  template <class Item>
  bool get(std::vector<Item>& items) {
    std::size_t count = 0;
    if (!get(count) || count > most::list_items) return false;
    items.resize(count);
    return std::ranges::all_of(items, [&](Item& item) { return get(item); });
  }
  template <HasMembers Record>
  bool get(Record& record) {
    return std::apply([&](auto&... members) { return (get(members) && ...); }, record.members());
  }

 private:
  std::string_view next_word() {
    const auto [word, rest] = cut(rest_, ' ');
    rest_ = rest;
    return word;
  }

  std::string_view rest_;
};

template <std::size_t... Index>
std::optional<Note> blank_note(std::string_view kind, std::index_sequence<Index...> /*unused*/) {
  static const std::array<Note, sizeof...(Index)> blanks{Note(std::in_place_index<Index>)...};
  const auto* found = std::ranges::find(note_kinds, kind);
  if (found == note_kinds.end()) return std::nullopt;
  return blanks.at(static_cast<std::size_t>(found - note_kinds.begin()));
}

}  // namespace

std::string write_note(Note note) {
  NoteWriter writer(note_kinds.at(note.index()));
  std::visit([&](auto& record) { writer.put(record); }, note);
  return writer.line();
}

std::optional<Note> read_note(std::string_view line) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (line.size() > most::line_bytes || !std::ranges::all_of(line, is_printable)) return std::nullopt;
  const auto [kind, words] = cut(line, ' ');
  std::optional<Note> note = blank_note(kind, std::make_index_sequence<note_kinds.size()>());
  NoteReader reader(words);
  const bool complete = note && std::visit([&](auto& record) { return reader.get(record); }, *note);
  if (!complete || !reader.at_end()) note.reset();
  return note;
}

// FNV-1a.
std::uint64_t checksum(std::string_view text) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (const char c : text) sum = (sum ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return sum;
}

}  // namespace gdr::fabric
