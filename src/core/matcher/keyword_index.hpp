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
// It looks at the text in groups of four bytes. A keyword can lie across them in four ways, and for each way the index
// holds one group that then falls inside the keyword. It takes the group that the fewest keywords have, since a common
// one such as "nccl" would make every line pay for dozens of comparisons.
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

  void add(Entry entry);

  const Strings& keywords_;
  std::vector<Entry> entries_{1};
  std::array<std::uint16_t, std::size_t{1} << bucket_bits> buckets_{};
};

inline KeywordIndex::KeywordIndex(const Strings& keywords) : keywords_(keywords) {
  std::vector<std::uint16_t> uses(buckets_.size());
  for (const std::string& keyword : keywords) {
    for (std::size_t at = 0; at + group_size <= keyword.size(); ++at) ++uses[bucket_of(group_at(&keyword[at]))];
  }
  for (std::size_t number = 0; number < keywords.size(); ++number) {
    const std::string& keyword = keywords[number];
    const auto uses_at = [&](std::size_t offset) { return uses[bucket_of(group_at(&keyword[offset]))]; };
    for (std::size_t way = 0; way < group_size; ++way) {
      std::size_t rarest = way;
      for (std::size_t at = way; at + group_size <= keyword.size(); at += group_size) {
        if (uses_at(at) <= uses_at(rarest)) rarest = at;
      }
      add({.group = group_at(&keyword[rarest]), .keyword = number, .offset = rarest});
    }
  }
}

inline void KeywordIndex::add(Entry entry) {
  std::uint16_t& bucket = buckets_.at(bucket_of(entry.group));
  entry.next = bucket;
  bucket = static_cast<std::uint16_t>(entries_.size());
  entries_.push_back(entry);
}

}  // namespace gdr
