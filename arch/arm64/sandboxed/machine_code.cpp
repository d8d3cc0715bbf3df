#include "sandboxed/compilers/machine_code.h"

#include <array>

#include "model/encoding.h"
#include "model/machine.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxDecodedBytes = 16384;
constexpr uint64_t kLongestSimpleFunction = 64;

std::vector<arm64::Word> code_of(const CompilerBinary& binary, CompilerBinary::Symbol function) {
  return arm64::words_of(
      binary.bytes_at(function.address, std::min<uint64_t>(function.size, kMaxDecodedBytes)));
}

// What is known of a register's value: it is `number`, added to the thread pointer and to the
// offset that a TLS descriptor gives, if those are set. With `is_loaded` it is the word at that
// address.
struct Value {
  uint64_t number = 0;
  uint64_t descriptor = 0;
  bool has_thread_pointer = false;
  bool is_loaded = false;

  bool is_absolute() const { return descriptor == 0 && !has_thread_pointer; }
};

using Values = std::array<std::optional<Value>, kRegisterCount>;

std::optional<Value> sum_of(const std::optional<Value>& left, const std::optional<Value>& right,
                            bool is_loaded) {
  if (!left || !right || left->is_loaded || right->is_loaded) {
    return std::nullopt;
  }
  return Value{left->number + right->number, left->descriptor | right->descriptor,
               left->has_thread_pointer || right->has_thread_pointer, is_loaded};
}

// Returns false if the instruction is not one that such a function has.
bool apply_instruction(arm64::Word word, uint64_t address, Values& values) {
  std::optional<Value>& target = values[word.target()];
  const std::optional<Value> base = values[word.base()];
  const auto constant = [](uint64_t number) { return Value{number}; };
  if (const std::optional<uint64_t> relative = word.relative_address(address)) {
    target = constant(*relative);
  } else if (const std::optional<int64_t> added = word.added_constant()) {
    target = sum_of(base, constant(*added), false);
  } else if (const std::optional<int64_t> offset = word.load_offset()) {
    target = sum_of(base, constant(*offset), true);
  } else if (word.matches(0xffe0fc00, 0xf8606800)) {  // ldr with two registers
    target = sum_of(base, values[word.second_source()], true);
  } else if (word.matches(0xffe0fc00, 0x8b000000)) {  // add with two registers
    target = sum_of(base, values[word.second_source()], false);
  } else if (word.matches(0x7fe00000, 0x52800000)) {  // mov with a constant
    target = constant(word.field(5, 16));
  } else if (word.matches(0xffffffe0, 0xd53bd040)) {  // mrs with tpidr_el0
    target = Value{.has_thread_pointer = true};
  } else if (word.is_indirect_call() && base && values[0] && base->number == values[0]->number) {
    // A descriptor's function is called with the descriptor's address, and returns an offset.
    values[0] = Value{.descriptor = base->number};
  } else {
    return word.is_hint() || word.moves_frame_record();
  }
  return true;
}

// The registers with which a function without branches returns.
Values results_of(const CompilerBinary& binary, uint64_t function) {
  Values values;
  for (const arm64::Word word : code_of(binary, {function, kLongestSimpleFunction})) {
    if (word.is_return()) {
      return values;
    }
    if (!apply_instruction(word, function, values)) {
      break;
    }
    function += arm64::kInstructionBytes;
  }
  return {};
}

// Where the value that this instruction copies stays during a call, as in pp_llvm_pass_call.
std::optional<uint32_t> home_of_source(arm64::Word copy, int64_t frame_pointer_offset) {
  constexpr uint8_t kFirstSaved = 19;
  if (copy.matches(0xffe0ffe0, 0xaa0003e0)) {  // mov between registers
    return copy.second_source() >= kFirstSaved ? std::optional<uint32_t>(PP_LLVM_IN_REGISTER)
                                               : std::nullopt;
  }
  const std::optional<int64_t> offset = copy.load_offset();
  if (!offset || (copy.base() != kStackPointer && copy.base() != kFramePointer)) {
    return std::nullopt;
  }
  const auto home =
      static_cast<uint64_t>(*offset + (copy.base() == kFramePointer ? frame_pointer_offset : 0));
  return home < PP_LLVM_IN_REGISTER ? std::optional<uint32_t>(home) : std::nullopt;
}

// How far above its stack pointer the function keeps its frame pointer, once it has made its frame.
std::optional<int64_t> find_frame_pointer_offset(std::span<const arm64::Word> code) {
  std::optional<int64_t> offset;
  for (const arm64::Word word : code) {
    const std::optional<int64_t> added = word.added_constant();
    if (word.is_call() || word.is_indirect_call()) {
      break;
    }
    if (added && word.base() == kStackPointer && word.target() == kFramePointer) {
      offset = added;
    } else if (added && offset && word.base() == kStackPointer && word.target() == kStackPointer) {
      *offset -= *added;
    }
  }
  return offset;
}

}  // namespace

uint64_t returned_variable(const CompilerBinary& binary, CompilerBinary::Symbol function) {
  const std::optional<Value> result = results_of(binary, function.address)[0];
  return result && result->is_loaded && result->is_absolute() ? result->number : 0;
}

std::optional<ThreadLocal> returned_thread_local(const CompilerBinary& binary,
                                                 CompilerBinary::Symbol function) {
  const std::optional<Value> result = results_of(binary, function.address)[0];
  if (!result || !result->is_loaded || !result->has_thread_pointer) {
    return std::nullopt;
  }
  return ThreadLocal{result->descriptor, static_cast<int64_t>(result->number)};
}

std::vector<int64_t> accessed_offsets(const CompilerBinary& binary,
                                      CompilerBinary::Symbol function) {
  std::vector<int64_t> offsets;
  for (const arm64::Word word : code_of(binary, function)) {
    if (word.base() == kStackPointer) {
      continue;
    }
    if (const std::optional<int64_t> offset = word.memory_offset()) {
      offsets.push_back(*offset);
    } else if (word.matches(0xffc00000, 0xa9400000)) {  // ldp
      offsets.push_back(word.signed_field(15, 7) * 8);
      offsets.push_back(offsets.back() + 8);
    }
  }
  return offsets;
}

// A pass's run() is the third function of its vtable, after two destructors. The Function is its
// second argument, in x1.
std::vector<pp_llvm_pass_call> find_pass_calls(const CompilerBinary& binary,
                                               CompilerBinary::Symbol run) {
  constexpr int64_t kRunSlot = 16;
  constexpr uint8_t kNoRegister = UINT8_MAX;
  const std::vector<arm64::Word> code = code_of(binary, run);
  const std::optional<int64_t> frame_pointer_offset = find_frame_pointer_offset(code);
  std::vector<pp_llvm_pass_call> calls;
  constexpr uint32_t kNoHome = UINT32_MAX;
  uint32_t home = kNoHome;
  uint8_t holds_run = kNoRegister;
  for (size_t at = 0; at < code.size() && frame_pointer_offset; ++at) {
    const arm64::Word word = code[at];
    if (word.is_call() || word.is_indirect_call()) {
      if (home != kNoHome && word.is_indirect_call() && word.base() == holds_run) {
        calls.push_back({run.address + (at + 1) * arm64::kInstructionBytes, home,
                         static_cast<uint32_t>(*frame_pointer_offset)});
      }
      home = kNoHome;
      holds_run = kNoRegister;
    } else if (word.target() == 1) {
      home = home_of_source(word, *frame_pointer_offset).value_or(kNoHome);
    } else if (word.load_offset() == kRunSlot && word.base() != kStackPointer) {
      holds_run = word.target();
    } else if (word.target() == holds_run) {
      holds_run = kNoRegister;
    }
  }
  return calls;
}

// A StringRef is returned with its address in x0 and its length in x1.
std::optional<std::string> returned_text(const CompilerBinary& binary, uint64_t function) {
  constexpr uint64_t kLongestText = 256;
  const Values values = results_of(binary, function);
  const auto is_constant = [](const std::optional<Value>& value) {
    return value && value->is_absolute() && !value->is_loaded;
  };
  if (!is_constant(values[0]) || !is_constant(values[1]) || values[1]->number - 1 >= kLongestText) {
    return std::nullopt;
  }
  const std::span<const uint8_t> text = binary.bytes_at(values[0]->number, values[1]->number);
  return std::string(text.begin(), text.end());
}

}  // namespace phaseprof
