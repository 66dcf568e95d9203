#pragma once

#include <strings.h>
#include <cstring>

#include "gdr/text.hpp"

namespace gdr {

// Finds any of many keywords in one pass, in either case. A keyword of seven characters covers a whole four-byte
// word at some multiple of four, so only those words are looked up. memmem would take one pass for each keyword, and
// RE2 would be the binary's only compiled C++ dependency.
class KeywordIndex {
 public:
  static constexpr std::size_t shortest = 7;

  explicit KeywordIndex(const Strings& keywords);

  // Calls found(keyword, position) for each, in the order of the text give or take three bytes.
  template <class Found>
  void search(std::string_view text, Found found) const {
    for (std::size_t at = 0; at + word_size <= text.size(); at += word_size) {
      const std::uint32_t word = word_at(text.data() + at);
      const std::uint16_t bucket = buckets_[hash(word)];
      if (bucket == 0) continue;
      for (const Entry& entry : entries_[bucket]) {
        const std::string& keyword = keywords_[entry.keyword];
        if (entry.word != word || at < entry.offset || at - entry.offset + keyword.size() > text.size()) continue;
        const char* start = text.data() + at - entry.offset;
        if (word_at(start + keyword.size() - word_size) == entry.last_word &&
            strncasecmp(start, keyword.data(), keyword.size()) == 0)
          found(entry.keyword, at - entry.offset);
      }
    }
  }

 private:
  static constexpr std::size_t word_size = 4, hash_bits = 14;

  struct Entry {
    std::uint32_t word, last_word;
    std::size_t keyword, offset;
  };

  static std::uint32_t word_at(const char* bytes) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word | 0x20202020;  // the bit that tells a letter's case
  }
  static std::size_t hash(std::uint32_t word) { return word * 0x9e3779b1U >> (32 - hash_bits); }

  Strings keywords_;
  std::vector<std::uint16_t> buckets_ = std::vector<std::uint16_t>(1U << hash_bits);
  std::vector<std::vector<Entry>> entries_{1};
};

inline KeywordIndex::KeywordIndex(const Strings& keywords) : keywords_(keywords) {
  for (std::size_t index = 0; index < keywords.size(); ++index) {
    const std::string& keyword = keywords[index];
    for (std::size_t offset = 0; offset < word_size && offset + word_size <= keyword.size(); ++offset) {
      const std::uint32_t word = word_at(&keyword[offset]);
      std::uint16_t& bucket = buckets_[hash(word)];
      if (bucket == 0) bucket = static_cast<std::uint16_t>(entries_.size()), entries_.emplace_back();
      entries_[bucket].push_back({word, word_at(&keyword[keyword.size() - word_size]), index, offset});
    }
  }
}

}  // namespace gdr
