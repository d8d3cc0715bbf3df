// The interface through which phaseprof learns what a compiler is working on.
//
// A stack says that cc1plus is in its parser, but not which header it is parsing. The compiler
// knows, because it must be able to say so in an error message. So at each sample we read the
// variables from which it would print "In file included from" and "In instantiation of". For
// example, one sample may become this chain of subjects:
//
//   file main.cpp > file json.hpp > template std::vector > template std::allocator_traits
//
// Support for a compiler has three pieces, which run in three places.
//
// 1. A recognizer, in sandboxed/compilers/, looks at each new file once, in the sandbox. From the
//    file's symbols and version it makes a layout: the ELF addresses of the variables, and the
//    offsets of the fields that lead from them to names. The offsets are data, one row for each
//    version, and a script derives them from the compiler's own headers. If the version has no row,
//    or the file does not agree with its row, the recognizer states that problem instead. Samples
//    then say "unknown compiler", with one warning. CompilerRegistry puts the result into a BPF map
//    under the file's identity, so that every later process can be read from its first sample.
//
// 2. A reader, in bpf/causes/, runs at each sample, since the process may be gone by the time that
//    userspace sees the sample. It is given the layout and the address at which this process loaded
//    the file. It follows pointers, checks what it finds, and adds items: a kind, a number and a
//    text, such as (PP_CAUSE_TEMPLATE, "vector") and then (PP_CAUSE_SCOPE, "std"). A sample can
//    interrupt an update, so a reader gives the sample up as "unreadable" at any doubt. It need not
//    care which texts were sent before. bpf/causes/reader.bpf.h has its tools and rules, and
//    bpf/causes/records.h has the kinds of item.
//
// 3. An interpreter, in a folder beside this file, turns one sample's items into a chain of
//    subjects. It is a pure function, and may look at the unwound stack too. assemble_chain() does
//    what is common, and leaves only such things as the category of a pass and the spelling of a
//    constructor's name.
//
// SubjectTable does the rest for every compiler. It resolves paths, makes texts printable, gives
// equal chains one id, and states a reason for each sample of a compiler that has no subject.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bpf/causes/records.h"
#include "causes/compiler_code.h"
#include "model/causes.h"
#include "model/subject_rows.h"

namespace phaseprof {

// A SubjectRow without its ids. Empty texts and a line of 0 mean "not known". Paths are as the
// compiler has them, so they may be relative.
struct ChainedSubject {
  SubjectKind kind = SubjectKind::kNone;
  std::string name;
  std::string category;
  std::string file;
  int line = 0;
  std::string arguments;

  bool operator==(const ChainedSubject&) const = default;
};

// From the root to the leaf: files, then templates, then a function, then passes.
using SubjectChain = std::vector<ChainedSubject>;

struct Compiler {
  pp_compiler_part reader = PP_PART_GCC;
  // Globs for the base names of the programs and libraries that its recognizers should look at.
  std::vector<std::string_view> files;
  // The tools, as recordings name them, for which every sample must have a subject or a reason. Any
  // other program's samples have a subject only while it is compiling, as a linker is in LTO.
  std::vector<std::string_view> tools;
  // It is never given a PP_CAUSE_NONE. An empty result means "between subjects".
  SubjectChain (*interpret)(std::span<const CauseItem> items, const CompilerStack& stack) = nullptr;
};

// Every compiler that is supported. To add one, add it in compiler.cpp.
const std::vector<Compiler>& compilers();

// Puts the common kinds of item into order, and joins names to their scopes with "::". It ignores
// PP_CAUSE_ARGUMENTS and a reader's own kinds, and leaves the categories of passes empty.
SubjectChain assemble_chain(std::vector<CauseItem> items);

// The chain of a sample that has no subject.
SubjectChain no_subject(pp_no_subject reason);

}  // namespace phaseprof
