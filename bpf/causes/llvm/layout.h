// What the reader of clang and LLVM needs to know about their files, and the items that it makes.
// Both sides compile this file. chain.bpf.c explains the method.
#pragma once

#include "../records.h"

// The offsets of fields in LLVM's classes, and the values of its enumerators, in one release.
// scripts/llvm-layout derives this structure and pp_clang_offsets from the release's headers.
struct pp_llvm_offsets {
  __u16 value_type;            // Value::VTy
  __u16 value_kind;            // Value::SubclassID, which may be one of the next two.
  __u16 function_value;        // Value::FunctionVal
  __u16 block_value;           // Value::BasicBlockVal
  __u16 block_parent;          // BasicBlock::Parent
  __u16 pass_resolver;         // Pass::Resolver
  __u16 pass_id;               // Pass::PassID
  __u16 resolver_manager;      // AnalysisResolver::PM
  __u16 manager_top_level;     // PMDataManager::TPM
  __u16 top_level_pass_infos;  // PMTopLevelManager::AnalysisPassInfos
  __u16 pass_name_slot;        // Pass::getPassName, in the vtable.
  __u16 pass_dump_slot;        // Pass::dumpPassStructure, in the vtable.
};

// A range of values of Decl::Kind, and where the DeclContext lies within such a declaration.
struct pp_clang_kinds {
  __u8 first;
  __u8 last;
  __u16 context;
};

struct pp_clang_offsets {
  __u16 parser_preprocessor;   // Parser::PP
  __u16 preprocessor_sources;  // Preprocessor::SourceMgr
  __u16 preprocessor_lexer;    // Preprocessor::CurPPLexer
  __u16 preprocessor_stack;    // Preprocessor::IncludeMacroStack
  __u16 stack_entry_bytes;     // The size of Preprocessor::IncludeStackInfo.
  __u16 stack_entry_lexer;     // IncludeStackInfo::ThePPLexer
  __u16 lexer_text;            // Lexer::BufferStart, which BufferEnd follows.
  __u16 sources_entries;       // SourceManager::LocalSLocEntryTable
  __u16 sources_next_offset;   // SourceManager::NextLocalOffset
  __u16 content_name;          // ContentCache::Filename
  __u16 decl_context;          // Decl::DeclCtx
  __u16 decl_location;         // Decl::Loc
  __u16 decl_kind;             // The byte whose low 7 bits are Decl::DeclKind.
  __u16 decl_name;             // NamedDecl::Name
  __u16 identifier_entry;      // IdentifierInfo::Entry
  __u16 context_kind;          // The byte of a DeclContext that repeats its Decl's kind.
  __u16 namespace_inline_bit;  // The bit of a NamespaceDecl that says that it is inline.
  struct pp_clang_kinds unit, linkage, exported, space, record, function;
};

enum pp_llvm_limits {
  PP_LLVM_PASS_CALLS = 4,
  PP_CLANG_MESSAGES = 12,
  PP_LLVM_IN_REGISTER = 0xffff,
};

// An instruction at which PassManager<Function>::run calls a pass.
struct pp_llvm_pass_call {
  __u64 return_address;
  // Where the caller keeps the Function: an offset from its stack pointer, or PP_LLVM_IN_REGISTER.
  __u32 function_offset;
  __u32 frame_pointer_offset;  // From its stack pointer. Only arm64 needs this.
};

// The layout of PP_PART_LLVM. Addresses are ELF addresses.
struct pp_llvm_layout {
  // The head of the crash-report chain is a thread-local variable. In a library, the slot of the
  // global offset table at `module_slot` leads to the block that the variable is in. In
  // a program, `module_slot` is 0 and the offset is from the thread pointer.
  __u64 module_slot;
  __s64 head_offset;
  __u64 legacy_entry_vtable;  // What the first word of a PassManagerPrettyStackEntry points to.
  __u64 value_names;          // The offset of LLVMContextImpl::ValueNames.
  // Only for releases whose new pass manager makes no entries. They are in order of address.
  struct pp_llvm_pass_call pass_calls[PP_LLVM_PASS_CALLS];
  __u64 pass_call_span;  // From the first return address to the last.
  struct pp_llvm_offsets offsets;
};

// The text that an entry of the chain would print says what is being done with its declaration.
struct pp_clang_message {
  __u64 address;
  __u8 kind;    // PP_CAUSE_TEMPLATE or PP_CAUSE_FUNCTION.
  __u8 detail;  // For a template, a pp_template_kind.
};

// The layout of PP_PART_CLANG.
struct pp_clang_layout {
  __u64 parser_vtable;
  __u64 sema_entry_vtable;     // Of PrettyDeclStackTraceEntry.
  __u64 codegen_entry_vtable;  // Of PrettyStackTraceDecl.
  struct pp_clang_message messages[PP_CLANG_MESSAGES];
  struct pp_clang_offsets offsets;
};

// The reader also adds PP_CAUSE_PASS for a pass of the legacy pass manager. Its `number` is the ELF
// address of the pass's getPassName(), and its text is the name under which it was registered.
enum pp_llvm_cause_kind {
  // The mangled name of a function that is being optimized, if the stack shows that a call is in
  // progress from the frame whose stack pointer is `number`.
  PP_LLVM_POSSIBLE_FUNCTION = PP_CAUSE_OWN,
  // There is nothing else to say. `detail` is the pp_no_subject to give if the stack shows no pass.
  PP_LLVM_IDLE,
};

// The `detail` of a PP_CAUSE_FUNCTION.
enum pp_llvm_function_kind {
  PP_CLANG_FUNCTION,    // A declaration for which clang is generating IR.
  PP_LLVM_IR_FUNCTION,  // Its text is the whole mangled name.
};

// The `number` of an item that holds a declaration's name is one of these. Its text is empty unless
// the name is an identifier.
enum pp_clang_name {
  PP_CLANG_IDENTIFIER,
  PP_CLANG_INLINE_NAMESPACE,
  PP_CLANG_ANONYMOUS_NAMESPACE,
  PP_CLANG_UNNAMED_CLASS,
  PP_CLANG_CONSTRUCTOR,
  PP_CLANG_DESTRUCTOR,
  PP_CLANG_CONVERSION,
  PP_CLANG_OTHER_NAME,  // Such as that of a literal operator or of an Objective-C method.
  PP_CLANG_OPERATOR,    // An OverloadedOperatorKind is added to this.
};
