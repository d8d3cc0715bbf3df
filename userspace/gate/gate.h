// The gate is a small process that puts breakpoints into the processes that run a probed file, and
// into no others.
//
// The problem. A uprobe is a breakpoint at an offset in a file. Unless it is tied to one process,
// the kernel writes it into every private mapping of that file on the host, so `git hash-object
// cc1` would hash the breakpoints. But a probe that is tied to a process must be in place before
// that process runs, and a compiler may be done in five milliseconds.
//
// The method. fanotify pauses each open of a probed file until the gate has looked at it:
//
//   make: execve("cc1")       A profiled process execs the version of the file whose probes were
//                             planned. The gate opens perf events on that process, and the exec
//                             maps cc1 with breakpoints.
//   ld:   open("libbfd.so")   The dynamic loader is opening it, so the same happens.
//   git:  open("cc1")         git has no probes, so there is nothing to do.
//   ld:   open("libbfd.so")   This time ld's own code is opening it, and may map it as data. The
//                             gate first removes the library's breakpoints from this process.
//   cp:   open("cc1", write)  The gate removes them from every process, and asks for a new plan.
//
// A paused open must never hang because of phaseprof. So the gate never waits for the main process,
// and it keeps resetting a watchdog timer whose signal is SIGKILL. If the gate is stopped, frozen
// or stuck, the timer kills it within a second. The kernel then removes the breakpoints and lets
// every open continue, and the main process starts a new gate.
#pragma once

namespace phaseprof {

// Runs the gate, with the socket to the main process as its standard input, until that closes.
void run_gate();

}  // namespace phaseprof
