#pragma once

#include <toml++/toml.h>

#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace phaseprof {

// Throws if the file cannot be read, or is over 1 MiB.
std::string read_toml_text(const std::string& path);
// `path` is for messages.
toml::table parse_toml(std::string_view text, const std::string& path);

// Reads one TOML table, and reports each error with its file and line.
class Section {
 public:
  // `keys` lists the allowed keys; if it is empty, any key is allowed. `node` and `path` must
  // outlive this object.
  Section(const toml::node& node, const std::string& path,
          std::initializer_list<std::string_view> keys);

  std::string place(std::string_view key = {}) const;
  const toml::node* get(std::string_view key) const { return table_->get(key); }
  bool has(std::string_view key) const { return get(key) != nullptr; }
  std::vector<std::string> keys() const;
  Error bad_value(std::string_view key, const std::string& remedy) const;

  // Each of these is empty if the key is absent.
  std::string text(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;
  // Like text() and texts(), for names and globs. Surrounding spaces and blank list entries are
  // dropped, and a wholly blank value is an error.
  std::string name(std::string_view key) const;
  std::vector<std::string> names(std::string_view key) const;
  const toml::array& tables(std::string_view key) const;
  Section section(std::string_view key, std::initializer_list<std::string_view> keys) const;

  bool flag(std::string_view key, bool otherwise) const;
  int64_t number(std::string_view key, int64_t least, int64_t most, int64_t otherwise) const;
  // The value's index among the choices, and 0 if it is absent.
  size_t choice(std::string_view key, std::span<const std::string_view> choices) const;

 private:
  const std::string& path_;
  const toml::node& node_;
  const toml::table* table_;
};

}  // namespace phaseprof
