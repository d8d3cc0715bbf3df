#include "gate/protocol.h"

#include "ipc/messages.h"
#include "ipc/wire.h"

namespace phaseprof {

bool send_gate_message(int socket, GateMessage message, std::span<const int> files) {
  return send_message(socket, Question::kGate, wire::encode(std::move(message)), files);
}

std::optional<GateMessage> receive_gate_message(int socket, Nanos deadline) {
  std::optional<Message> received = receive_message(socket, deadline);
  if (!received) {
    return std::nullopt;
  }
  auto message = wire::decode<GateMessage>(received->body);
  message.files = std::move(received->files);
  return message;
}

}  // namespace phaseprof
