#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>

#include "analysis/causes/source_paths.h"

namespace phaseprof {

struct PooledText {
  std::string text;
  FileRole role = FileRole::kProjectHeader;  // It means something only if the text is a path.
};

// Two names from one pool are equal if their texts are, so they hash and compare as pointers.
using Name = std::shared_ptr<const PooledText>;

// Empty for a name that is not set.
inline std::string_view text_of(const Name& name) {
  return name ? std::string_view(name->text) : std::string_view();
}

// Keeps one copy of each text, for as long as anything uses it.
class NamePool {
 public:
  Name get(std::string_view text) {
    if (const auto found = names_.find(text); found != names_.end()) {
      return found->second;
    }
    Name name = std::make_shared<PooledText>(PooledText{std::string(text), role_of_file(text)});
    names_.emplace(name->text, name);
    bytes_ += bytes_of(name);
    return name;
  }

  void forget_unused() {
    absl::erase_if(names_, [this](const auto& entry) {
      const bool is_unused = entry.second.use_count() == 1;
      bytes_ -= is_unused ? bytes_of(entry.second) : 0;
      return is_unused;
    });
  }

  size_t bytes() const { return bytes_; }

 private:
  static size_t bytes_of(const Name& name) {
    constexpr size_t kEntryBytes = 160;
    return kEntryBytes + name->text.size();
  }

  absl::flat_hash_map<std::string_view, Name> names_;
  size_t bytes_ = 0;
};

}  // namespace phaseprof
