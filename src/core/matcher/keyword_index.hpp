#pragma once

#include <array>
#include <cstring>

#include "base/text.hpp"
#include "gdr/log_rule.hpp"

namespace gdr {

// Whether the text, in any case, starts with a phrase that is in lower case.
inline bool starts_with_phrase(std::string_view text, std::string_view phrase) {
  if (text.size() < phrase.size()) return false;
  for (std::size_t i = 0; i < phrase.size(); ++i) {
    if (lower_letter(text[i]) != phrase[i]) return false;
  }
  return true;
}

// Finds hundreds of keywords in one pass over a text, in any case.
//
// It looks at the text in groups of four bytes. However a keyword lies in the text, one group falls on its first seven
// bytes, so the index holds the four groups that start at each keyword's first four bytes.
class KeywordIndex {
 public:
  // The keywords are in lower case, and outlive the index.
  explicit KeywordIndex(const Strings& keywords);

  // Calls found(keyword, position) for each one in the text, with the keyword's place in the list.
  template <class Found>
  void search(std::string_view text, Found found) const {
    for (std::size_t at = 0; at + group_size <= text.size(); at += group_size) {
      const std::uint32_t group = group_at(text.data() + at);
      for (std::size_t link = buckets_[bucket_of(group)]; link != 0; link = entries_[link].next) {
        const Entry& entry = entries_[link];
        if (entry.group != group || entry.offset > at) continue;
        const std::size_t start = at - entry.offset;
        if (starts_with_phrase(text.substr(start), keywords_[entry.keyword])) found(entry.keyword, start);
      }
    }
  }

 private:
  static constexpr std::size_t group_size = 4;
  static constexpr unsigned bucket_bits = 16;

  struct Entry {
    std::uint32_t group = 0;
    std::size_t keyword = 0;
    std::size_t offset = 0;  // of the group in the keyword
    std::uint16_t next = 0;  // in the same bucket; entry 0 is never used, so 0 ends the chain
  };

  // Setting this bit in each byte makes capitals equal to small letters.
  static std::uint32_t group_at(const char* bytes) {
    std::uint32_t group = 0;
    std::memcpy(&group, bytes, group_size);
    return group | 0x20202020U;
  }
  // Knuth's multiplicative hash.
  static std::size_t bucket_of(std::uint32_t group) { return (group * 2654435761U) >> (32 - bucket_bits); }

  const Strings& keywords_;
  std::vector<Entry> entries_{1};
  std::array<std::uint16_t, std::size_t{1} << bucket_bits> buckets_{};
};

inline KeywordIndex::KeywordIndex(const Strings& keywords) : keywords_(keywords) {
  for (std::size_t keyword = 0; keyword < keywords.size(); ++keyword) {
    for (std::size_t offset = 0; offset < group_size; ++offset) {
      const std::uint32_t group = group_at(keywords[keyword].data() + offset);
      std::uint16_t& bucket = buckets_.at(bucket_of(group));
      entries_.push_back({.group = group, .keyword = keyword, .offset = offset, .next = bucket});
      bucket = static_cast<std::uint16_t>(entries_.size() - 1);
    }
  }
}

}  // namespace gdr
