// What a compiler was working on when it was sampled: its subject.
//
// Subjects form a forest, and a sample names the leaf of its chain. From the root down, a chain has
// files, then templates, then a function, then passes. Any of these may be absent. For example:
//
//   file /src/main.cpp > file /usr/include/c++/12/regex > template std::vector > template std::pair
//   function parse_config > pass pre
//   none "starting up"
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "model/ids.h"

namespace phaseprof {

enum class SubjectKind : uint8_t {
  // A file being parsed. `name` is its real, absolute path. The root is the main source, and each
  // child is a header that its parent includes. `line` is that of the #include, in the parent.
  // If the root's `category` is "deferred", parsing has ended, and the files only say which code
  // asked for the templates below them.
  kFile,
  // A template being instantiated, below the one that needs it. `name` is its qualified name
  // without arguments, `file` and `line` say where it is declared, and `category` is "class" or
  // "function".
  kTemplate,
  // The function being optimized or generated. `file` and `line` say where it is defined.
  kFunction,
  // A pass of the compiler, below its function if it has one. `category` is one of kCategories.
  kPass,
  // The compiler had no subject, or it could not be read. `name` is the reason.
  kNone,
};

inline constexpr std::array<std::string_view, 5> kSubjectKindNames = {"file", "template",
                                                                      "function", "pass", "none"};

inline constexpr std::string_view kDeferredFiles = "deferred";
inline constexpr std::string_view kClassTemplate = "class";
inline constexpr std::string_view kFunctionTemplate = "function";

// What is not known, or does not apply to the kind, is left unset.
struct SubjectRow {
  static constexpr std::string_view kTable = "subjects";
  SubjectId id{};
  std::optional<SubjectId> parent_id;  // Always lower than `id`.
  SubjectKind kind = SubjectKind::kNone;
  std::string name;
  std::optional<std::string> category;
  std::optional<std::string> file;
  std::optional<int> line;
  std::optional<std::string> arguments;  // Of a template, such as "<int, 3>". Seldom known.

  auto fields() { return std::tie(id, parent_id, kind, name, category, file, line, arguments); }
};

}  // namespace phaseprof
