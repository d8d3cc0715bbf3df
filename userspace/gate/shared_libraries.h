// Guards a marked library only while a tool that gets its probes is running.
//
// The linker's markers are in libbfd, which the assembler loads too. If libbfd were always guarded,
// every run of the assembler would wait for the gate, to no purpose. So the gate holds the linker's
// exec instead. It guards the library from then until no process has the library's probes. While no
// process has them there are no breakpoints that anybody could read, and a write is still reported
// when the writer closes the file.
#pragma once

#include <map>
#include <set>

#include "gate/attachments.h"
#include "gate/held_opens.h"

namespace phaseprof {

class SharedLibraries {
 public:
  // Both arguments must outlive this.
  SharedLibraries(const HeldOpens& opens, const Attachments& attachments)
      : opens_(opens), attachments_(attachments) {}

  // Takes over a library that has just been guarded. It keeps the file open, and so its mount busy.
  void add(const FileStamp& stamp, const Fd& library);
  // Leaves the library guarded for good.
  void remove(const FileKey& library);
  void remove_deleted();

  // Holds the opens of a program that loads the library. If that is impossible, or `program` is
  // null, the library stays guarded.
  void add_tool(const FileKey& library, const Fd* program);
  bool is_tool(const FileKey& program) const { return tools_.contains(program); }
  // The process is opening that program, and may be about to load its libraries.
  void expect(const FileKey& program, int pid);

  // To be called before any process is given the probes of this file.
  void guard(const FileStamp& file);
  // Stops guarding the libraries that no process has probes for, or is about to load.
  void relax_unused();

 private:
  struct Library {
    FileStamp stamp;
    Fd path;
    bool is_guarded = true;
    bool has_tools = false;
    bool stays_guarded = false;
    std::set<int> expected_pids;
  };

  void guard(Library& library);
  bool is_needed(Library& library) const;

  const HeldOpens& opens_;
  const Attachments& attachments_;
  std::map<FileKey, Library> libraries_;
  std::map<FileKey, std::set<FileKey>> tools_;  // The libraries of each program.
};

}  // namespace phaseprof
