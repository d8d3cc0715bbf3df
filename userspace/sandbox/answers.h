// The requests to the sandbox and its answers, as plain data. Each struct's fields() lists its
// members for ipc/wire.h to serialize.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "model/ids.h"

namespace phaseprof {

// A nop that the phaseprof.h header put into a program.
struct HeaderSite {
  enum class Kind : uint8_t { kMark = 1, kEndMark, kScope, kEndScope };

  Kind kind = Kind::kMark;
  FileOffset offset{};
  std::string name;

  auto fields() { return std::tie(kind, offset, name); }
};

struct Description {
  bool is_elf = false;
  bool is_64_bit = false;
  bool is_go = false;
  bool has_dwarf = false;
  bool has_symtab = false;
  std::string build_id;  // In hexadecimal.
  std::string debug_link;
  uint32_t debug_link_checksum = 0;
  std::string shared_dwarf_path;  // The file that dwz moved this file's shared DWARF into.
  std::string shared_dwarf_id;
  std::vector<std::string> needed_libraries;
  std::string library_path;
  std::vector<HeaderSite> header_sites;

  auto fields() {
    return std::tie(is_elf, is_64_bit, is_go, has_dwarf, has_symtab, build_id, debug_link,
                    debug_link_checksum, shared_dwarf_path, shared_dwarf_id, needed_libraries,
                    library_path, header_sites);
  }
};

struct SourceFunction {
  std::string name;
  std::string source;
  uint32_t line = 0;
  // What follows the name to tell this function from others of that name: its parameters, as in
  // "(Call*) const", or else where it is defined, as in " (parser.c:12)". It may be empty.
  std::string variant;

  auto fields() { return std::tie(name, source, line, variant); }
};

struct AddressName {
  // The function, followed by the functions inlined into it. The first has an empty name if no
  // symbol covers the address.
  std::vector<SourceFunction> functions;
  ElfAddress start{};  // The function's start if it is known, and otherwise the address itself.

  auto fields() { return std::tie(functions, start); }
};

struct CodeBytes {
  ElfAddress address{};
  std::vector<uint8_t> bytes;
  bool is_arm64 = false;  // Only for disassembling, as a recording may be from another machine.

  auto fields() { return std::tie(address, bytes, is_arm64); }
};

struct InstructionText {
  ElfAddress address{};
  std::string text;

  auto fields() { return std::tie(address, text); }
};

// The source line of the code from `address` up to the next SourceLine.
struct SourceLine {
  ElfAddress address{};
  std::string source;
  uint32_t line = 0;

  auto fields() { return std::tie(address, source, line); }
};

struct FunctionCode {
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  CodeBytes code;         // Empty if the function's extent is not known.
  std::string signature;  // Empty if it has no name.
  std::vector<SourceLine> lines;

  auto fields() { return std::tie(code, signature, lines); }
};

struct FunctionQuery {
  std::string text;
  bool is_glob = false;
  // If this is set in every query, only .dynsym is searched, and not the far larger .symtab.
  bool exported_will_do = false;

  auto fields() { return std::tie(text, is_glob, exported_will_do); }
};

struct FunctionSymbol {
  std::string symbol;     // As in the file, without a clone suffix such as ".isra.0".
  std::string name;       // Demangled, as stacks show it.
  std::string signature;  // Demangled, with its parameters.
  ElfAddress address{};
  uint64_t size = 0;

  auto fields() { return std::tie(symbol, name, signature, address, size); }
};

struct FunctionExit {
  static constexpr uint8_t kAlways = 0xff;

  FileOffset offset{};
  // The exit is a tail jump, or a return in a function that was reached by one.
  bool is_tail_call = false;
  uint8_t condition = kAlways;

  auto fields() { return std::tie(offset, is_tail_call, condition); }
};

struct PlanRequest {
  ElfAddress address{};
  uint64_t size = 0;  // 0 if the symbol has no size.
  bool with_exits = false;
  bool follow_tail_calls = false;

  auto fields() { return std::tie(address, size, with_exits, follow_tail_calls); }
};

// Where a function can be probed safely.
struct ProbePlan {
  std::string refusal;  // If not empty, the reason why the function cannot be probed.
  FileOffset entry{};
  bool loops_to_entry = false;
  std::vector<FunctionExit> exits;
  // While the function is calling another, its return address lies this many bytes below its
  // caller's stack pointer. It is 0 if that is not known.
  uint32_t return_slot = 0;

  auto fields() { return std::tie(refusal, entry, loops_to_entry, exits, return_slot); }
};

// Code of a compiler that runs only for one of its passes.
struct NamedCode {
  ElfAddress address{};
  uint64_t size = 0;
  std::string name;
  std::string category;

  auto fields() { return std::tie(address, size, name, category); }
};

// A piece of a compiler that has been found in a file. See causes/compiler.h.
struct CompilerPart {
  uint32_t part = 0;  // A pp_compiler_part.
  // If it cannot be read, why not. This ends the warning "causes are unknown for PROGRAM: ".
  std::string problem;
  std::vector<uint8_t> layout;  // Otherwise, the bytes of the structure that its BPF reader takes.
  std::vector<NamedCode> code;  // For its interpreter.

  auto fields() { return std::tie(part, problem, layout, code); }
};

struct CompilerFile {
  std::vector<CompilerPart> parts;  // Empty if it is no compiler.
  FileOffset code_offset{};         // Of its first executable segment.
  ElfAddress code_address{};

  auto fields() { return std::tie(parts, code_offset, code_address); }
};

}  // namespace phaseprof
