// A message is an object with one member, whose name is the kind of the note.
#include "commands/fabric/protocol/messages.hpp"

#include "base/json_shape.hpp"
#include "base/packing.hpp"
#include "base/quoting.hpp"

namespace gdr::fabric {
namespace {

constexpr auto note_kinds =
    std::to_array<std::string_view>({"hello", "welcome", "denial", "terms", "countdown", "standing", "goodbye",
                                     "orders", "replies", "host", "finish", "link", "absence"});
static_assert(note_kinds.size() == std::variant_size_v<Note>);

void cut_to_limits(Json& value) {
  if (auto* text = value.get_ptr<std::string*>()) *text = printable_ascii(*text).substr(0, most::text_bytes);
  if (auto* items = value.get_ptr<Json::array_t*>()) items->resize(std::min(items->size(), most::list_items));
  if (value.is_structured()) std::for_each(value.begin(), value.end(), cut_to_limits);
}

template <std::size_t... Index>
std::optional<Note> blank_note(std::string_view kind, std::index_sequence<Index...> /*unused*/) {
  static const std::array<Note, sizeof...(Index)> blanks{Note(std::in_place_index<Index>)...};
  const auto* found = std::ranges::find(note_kinds, kind);
  if (found == note_kinds.end()) return std::nullopt;
  return blanks.at(static_cast<std::size_t>(found - note_kinds.begin()));
}

}  // namespace

std::string write_note(Note note) {
  Json json;
  json[std::string(note_kinds.at(note.index()))] = std::visit([](auto& record) { return pack(record); }, note);
  cut_to_limits(json);
  return json.dump();
}

std::optional<Note> read_note(std::string_view line) try {
  if (line.size() > most::line_bytes) return std::nullopt;
  check_json_limits(line);
  Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || json.size() != 1) return std::nullopt;
  cut_to_limits(json);
  std::optional<Note> note = blank_note(json.begin().key(), std::make_index_sequence<note_kinds.size()>());
  if (note) std::visit([&](auto& record) { unpack(json.front(), record); }, *note);
  return note;
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

// FNV-1a.
std::uint64_t checksum(std::string_view text) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (const char c : text) sum = (sum ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return sum;
}

}  // namespace gdr::fabric
