// How `record` without root has the service record its command. docs/security.md has the threat
// model.
//
// The client never says whom to record. It forks its command and holds it before its exec, and that
// process itself connects. The kernel tells the service its pid and its user, across any
// namespaces. So a process can ask only for a recording of itself and its future descendants.
//
//   the held command     the client            the service, and then its worker
//   connects
//                                         <--  kGreeting, once it has a pidfd of the caller
//   kRequest                              -->  checks that the same process sent it
//                                         <--  kStarted
//   execs                                 <--  kProgress, kWarning ...
//   exits                kExitStatus      -->
//                                         <--  kData ... kEnd
//
// The service may send kFailure at any point, and then hangs up. Each packet is one message of a
// SOCK_SEQPACKET socket: a byte for its kind, and then text or data. A client in a container may be
// of another release than the service, so it ignores kinds that it does not know.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace phaseprof {

inline constexpr const char* kDefaultSocketPath = "/run/phaseprof/socket";
inline constexpr const char* kSocketVariable = "PHASEPROF_SOCKET";
inline constexpr size_t kMaxPacketBytes = size_t{32} << 10;

enum class PacketKind : char {
  kGreeting = 'G',
  kRequest = 'R',
  kStarted = 'S',
  kProgress = 'P',
  kWarning = 'W',
  kExitStatus = 'X',
  kData = 'D',
  kEnd = 'E',
  kFailure = 'F',
};

struct Packet {
  PacketKind kind{};  // NOLINT(bugprone-invalid-enum-default-initialization): 0 is no kind.
  std::string body;
  bool is_cut = false;  // It was too long, or came with descriptors, which are never accepted.
  pid_t sender = 0;     // Known only on a socket with SO_PASSCRED.
};

// Waits until `deadline` for room. Returns false if there was none, or the peer has gone.
bool send_packet(int socket, PacketKind kind, std::string_view body = {}, Nanos deadline = {});

// Returns no value if the peer has hung up, or nothing has come by `deadline`.
std::optional<Packet> receive_packet(int socket, Nanos deadline = {});

bool has_hung_up(int socket);

}  // namespace phaseprof
