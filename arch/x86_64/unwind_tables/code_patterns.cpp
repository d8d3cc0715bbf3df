#include "unwind_tables/code_patterns.h"

#include <algorithm>

#include "base/byte_reader.h"

namespace phaseprof {
namespace {

// The length of `call *operand` from its opcode on, or 0 if this is something else.
size_t indirect_call_length(std::span<const uint8_t> code) {
  if (code.size() < 2 || code[0] != 0xff || (code[1] >> 3 & 7) != 2) {
    return 0;
  }
  const int mode = code[1] >> 6;
  const int base = code[1] & 7;
  if (mode == 3) {
    return 2;
  }
  const bool has_index = base == 4;
  const size_t length = has_index ? 3 : 2;
  if (mode == 1) {
    return length + 1;
  }
  const bool has_no_base = has_index ? code.size() > 2 && (code[2] & 7) == 5 : base == 5;
  return mode == 2 || has_no_base ? length + 4 : length;
}

bool skip_prefix(std::span<const uint8_t>& code, std::initializer_list<uint8_t> prefix) {
  if (code.size() < prefix.size() || !std::ranges::equal(code.first(prefix.size()), prefix)) {
    return false;
  }
  code = code.subspan(prefix.size());
  return true;
}

}  // namespace

std::optional<CallSite> call_ending_at(std::span<const uint8_t> before) {
  if (before.size() >= 5 && before[before.size() - 5] == 0xe8) {
    return CallSite{ByteReader(before.last(4)).read<int32_t>()};
  }
  for (size_t length = 2; length <= std::min(before.size(), kLongestCallBytes); ++length) {
    if (indirect_call_length(before.last(length)) == length) {
      return CallSite{};
    }
  }
  return std::nullopt;
}

bool is_signal_return(std::span<const uint8_t> code) {
  // mov $15, %rax or %eax; syscall
  return (skip_prefix(code, {0x48, 0xc7, 0xc0}) || skip_prefix(code, {0xb8})) &&
         skip_prefix(code, {0x0f, 0, 0, 0, 0x0f, 0x05});
}

// The C library supplies that code, and its tables.
UnwindRule signal_return_rule() {
  return {};
}

std::optional<Stub> stub_at(std::span<const uint8_t> code, uint64_t address) {
  std::span<const uint8_t> rest = code;
  skip_prefix(rest, {0xf3, 0x0f, 0x1e, 0xfa});                // endbr64
  if (skip_prefix(rest, {0x41, 0xbb}) && rest.size() >= 4) {  // mold's mov $index, %r11d
    rest = rest.subspan(4);
  }
  skip_prefix(rest, {0xf2});  // bnd
  if (!skip_prefix(rest, {0xff, 0x25}) || rest.size() < 4) {
    return std::nullopt;
  }
  const size_t bytes = code.size() - rest.size() + 4;
  return Stub{address + bytes + ByteReader(rest).read<int32_t>(), bytes};
}

}  // namespace phaseprof
