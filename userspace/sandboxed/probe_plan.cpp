// Finds the instructions at which a function is entered and left.
//
// A return probe would be simpler, but it rewrites the return address, and C++ exceptions, Rust
// panics and Go's moving stacks then crash the target. So the exits are probed in place:
//
//   parse:  push %rbx          <- entry
//           jne  parse.cold       the frame is live: a part of this function, decoded too
//           pop  %rbx
//           jmp  finish           the frame is gone: a tail call
//   finish: ret                <- exit, if tail calls are followed; else the jump is
//
// A probe replaces code, so one that is not at the start of a real instruction corrupts the
// target. Whatever does not decode from end to end, with every branch on a boundary, is refused.
#include "sandboxed/probe_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "sandboxed/decoder.h"
#include "unwind_tables/code_patterns.h"
#include "unwind_tables/frame_table.h"
#include "unwind_tables/go_table.h"

namespace phaseprof {
namespace {

using Kind = Instruction::Kind;

constexpr size_t kMaxFunctionBytes = size_t{1} << 20;
constexpr size_t kMaxParts = 32;
constexpr size_t kMaxExits = 256;
constexpr int kMaxTailCalls = 3;
constexpr size_t kLongestGoPrologue = 6;

struct Binary {
  int descriptor;
  ElfLayout layout;
  FrameTable frames;
  std::optional<GoTable> go;
};

// A function, a cold part of one, or a function that is tail-called.
struct Part {
  uint64_t start = 0;
  uint64_t size = 0;
  int tail_calls = 0;  // How many tail calls lead from the probed function to this part.
  bool is_go = false;
  std::optional<FunctionFrameInfo> frame;
  std::vector<Instruction> code;

  bool holds(uint64_t address) const { return address - start < size; }

  size_t index_of(uint64_t address) const {
    const auto found = std::ranges::lower_bound(code, address, {}, &Instruction::address);
    if (found == code.end() || found->address != address) {
      throw Error(
          fmt::format("a branch leads into the middle of an instruction at {:#x}", address));
    }
    return found - code.begin();
  }

  bool has_live_frame(const Instruction& at) const {
    return frame && !at.ends_epilogue && !frame->rule_at(ElfAddress{at.address}).is_frameless();
  }
};

// Reads and decodes a part. If `size` is 0, its bounds come from the unwind tables, and there is no
// result if the tables do not cover `address` or it is a PLT stub.
std::optional<Part> read_part(Binary& binary, uint64_t address, uint64_t size) {
  Part part{address, size};
  const auto go_function = binary.go ? binary.go->find(ElfAddress{address}) : std::nullopt;
  part.is_go = go_function.has_value();
  part.frame = part.is_go ? std::nullopt : binary.frames.find(ElfAddress{address});
  if (size == 0) {
    const auto head =
        read_program(binary.descriptor, binary.layout, ElfAddress{address}, kPatternBytes);
    if (stub_at(head, address)) {
      return std::nullopt;
    }
    if (go_function) {
      part.start = go_function->start;
      part.size = go_function->size;
    } else if (part.frame) {
      part.start = part.frame->start;
      part.size = part.frame->size;
    } else {
      return std::nullopt;
    }
  }
  if (part.size > kMaxFunctionBytes) {
    throw Error(fmt::format("it is longer than {} bytes", kMaxFunctionBytes));
  }
  const auto bytes =
      read_program(binary.descriptor, binary.layout, ElfAddress{part.start}, part.size);
  part.code = decode_instructions(bytes, part.start);
  if (part.code.empty() || bytes.size() != part.size) {
    throw Error(fmt::format("the code at {:#x} does not decode", part.start));
  }
  return part;
}

// Returns which instructions are reachable. Data between instructions may decode too, and must not
// be probed. Switch cases, exception handlers and cold parts are reached by jumps that cannot be
// followed. A part that has any of them was made by a compiler, so all of it counts as reachable.
std::vector<bool> reachable_instructions(const Part& part, bool is_entered_at_start) {
  bool everything =
      part.is_go || !is_entered_at_start || (part.frame && part.frame->common->has_landing_pads);
  for (const Instruction& each : part.code) {
    const bool is_indirect = each.kind == Kind::kIndirectJump || each.kind == Kind::kSwitchJump;
    const bool leaves = each.target != 0 && !part.holds(each.target);
    everything = everything || (part.frame && each.kind == Kind::kSwitchJump) ||
                 ((is_indirect || leaves) && part.has_live_frame(each));
  }
  std::vector<bool> reached(part.code.size(), everything);
  std::vector<size_t> starts = {0};
  while (!starts.empty()) {
    size_t at = starts.back();
    starts.pop_back();
    for (; at < reached.size() && !reached[at]; ++at) {
      reached[at] = true;
      const Instruction& each = part.code[at];
      if (each.target != 0 && part.holds(each.target)) {
        starts.push_back(part.index_of(each.target));
      }
      if (each.kind >= Kind::kReturn && each.kind != Kind::kConditionalJump) {
        break;
      }
    }
  }
  return reached;
}

// Returns where to put the entry probe. A Go function restarts after growing its stack, so its
// probe goes after the stack check, where it fires once per call.
uint64_t entry_of(const Part& part) {
  for (size_t at = 0; part.is_go && at < kLongestGoPrologue && at + 2 < part.code.size(); ++at) {
    if (part.code[at].kind == Kind::kGoStackCheck) {
      return part.code[at + 2].address;
    }
  }
  const auto first = std::ranges::find_if(
      part.code, [](const Instruction& each) { return each.kind != Kind::kBadProbeSite; });
  if (first == part.code.end()) {
    throw Error("none of its instructions can be probed");
  }
  return first->address;
}

class Planner {
 public:
  Planner(Binary& binary, const PlanRequest& request) : binary_(binary), request_(request) {}

  ProbePlan plan() {
    std::optional<Part> function = read_part(binary_, raw(request_.address), request_.size);
    if (!function || function->start != raw(request_.address)) {
      throw Error("neither its symbol nor the unwind tables give its size");
    }
    entry_ = entry_of(*function);
    plan_.entry = offset_of(entry_);
    parts_.reserve(kMaxParts);
    add_part(std::move(*function), true);
    if (plan_.exits.size() > kMaxExits) {
      throw Error(fmt::format("it has more than {} exits", kMaxExits));
    }
    plan_.return_slot = find_return_slot();
    return plan_;
  }

 private:
  FileOffset offset_of(uint64_t address) const {
    const std::optional<FileOffset> offset = to_offset(binary_.layout, ElfAddress{address});
    if (!offset) {
      throw Error("it lies outside the file's segments");
    }
    return *offset;
  }

  // Without a call that pushes it, each function saves its return address where it likes. The
  // tables say where, and the functions that are tail-called must agree.
  uint32_t find_return_slot() const {
    if (kPushedByCall != 0) {
      return kPushedByCall;
    }
    std::optional<uint32_t> slot;
    for (const Part& part : parts_) {
      const auto call = std::ranges::find(part.code, Kind::kCall, &Instruction::kind);
      if (call == part.code.end()) {
        continue;
      }
      const uint32_t own =
          part.frame ? part.frame->rule_at(ElfAddress{call->address}).depth_of(kProgramCounter) : 0;
      slot = slot.value_or(own) == own ? own : 0;
    }
    return slot.value_or(0);
  }

  void add_part(Part added, bool is_entered_at_start) {
    const Part& part = parts_.emplace_back(std::move(added));
    const std::vector<bool> reached = reachable_instructions(part, is_entered_at_start);
    for (size_t at = 0; at < part.code.size(); ++at) {
      if (reached[at]) {
        visit(part, part.code[at]);
      }
    }
  }

  void visit(const Part& part, const Instruction& each) {
    if (each.kind == Kind::kJump || each.kind == Kind::kConditionalJump) {
      visit_jump(part, each);
    } else if (each.kind == Kind::kReturn && !part.has_live_frame(each)) {
      add_exit(each, part.tail_calls > 0);
    } else if (each.kind == Kind::kIndirectJump && !part.has_live_frame(each)) {
      add_exit(each, true);
    } else if (each.kind == Kind::kUnprobeableReturn && request_.with_exits) {
      throw Error(fmt::format("the kernel cannot probe its return at {:#x}", each.address));
    }
  }

  void visit_jump(const Part& part, const Instruction& jump) {
    const auto known = std::ranges::find_if(
        parts_, [&jump](const Part& other) { return other.holds(jump.target); });
    if (known != parts_.end()) {
      known->index_of(jump.target);
      const bool restarts = known == parts_.begin() && jump.target <= entry_;
      plan_.loops_to_entry =
          plan_.loops_to_entry || (restarts && (!part.is_go || jump.target == entry_));
      return;
    }
    if (!request_.with_exits) {
      return;
    }
    const bool is_tail_call = !part.has_live_frame(jump);
    const bool is_thunk = std::ranges::none_of(part.code, [](const Instruction& each) {
      return each.kind == Kind::kCall || each.kind == Kind::kReturn;
    });
    const bool follow = !is_tail_call || ((request_.follow_tail_calls || is_thunk) &&
                                          part.tail_calls < kMaxTailCalls);
    std::optional<Part> next;
    if (follow && parts_.size() < kMaxParts) {
      next = read_part(binary_, jump.target, 0);
    }
    if (next) {
      next->index_of(jump.target);
      next->tail_calls = part.tail_calls + (is_tail_call ? 1 : 0);
      const bool is_entered_at_start = is_tail_call && next->start == jump.target;
      add_part(std::move(*next), is_entered_at_start);
    } else if (is_tail_call && (jump.kind == Kind::kJump || jump.condition)) {
      add_exit(jump, true);
    }
  }

  void add_exit(const Instruction& each, bool is_tail_call) {
    if (request_.with_exits) {
      plan_.exits.push_back(
          {offset_of(each.address), is_tail_call, each.condition.value_or(FunctionExit::kAlways)});
    }
  }

  Binary& binary_;
  const PlanRequest& request_;
  std::vector<Part> parts_;  // Never grows past its reserve, so references to parts stay valid.
  uint64_t entry_ = 0;
  ProbePlan plan_;
};

}  // namespace

std::vector<ProbePlan> plan_probes(int descriptor, const std::vector<PlanRequest>& requests) {
  const std::optional<ElfLayout> layout = read_elf_layout(descriptor);
  if (!layout || !layout->is_64_bit) {
    return {requests.size(), ProbePlan{"it is not 64-bit code for this machine"}};
  }
  Binary binary{descriptor, *layout, {descriptor, *layout}, GoTable::open(descriptor, *layout)};
  std::vector<ProbePlan> plans;
  for (const PlanRequest& request : requests) {
    try {
      plans.push_back(Planner(binary, request).plan());
    } catch (const Error& refusal) {
      plans.push_back({refusal.what()});
    }
  }
  return plans;
}

}  // namespace phaseprof
