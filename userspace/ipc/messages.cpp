#include "ipc/messages.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace phaseprof {
namespace {

constexpr size_t kMaxFiles = 12;
constexpr size_t kMaxBodyBytes = size_t{64} << 20;

struct Header {
  Question question;
  uint32_t body_bytes;
};

struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxFiles * sizeof(int))> bytes{};
};

void take_files(msghdr& header, std::vector<Fd>& files) {
  const cmsghdr* control = CMSG_FIRSTHDR(&header);
  if (control == nullptr || control->cmsg_type != SCM_RIGHTS) {
    return;
  }
  for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= control->cmsg_len; at += sizeof(int)) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(control) + at, sizeof(int));
    Fd file(descriptor);
    if (files.size() < kMaxFiles) {
      files.push_back(std::move(file));
    }
  }
}

bool receive_all(int socket, std::span<char> into, std::optional<Nanos> deadline,
                 std::vector<Fd>& files) {
  while (!into.empty()) {
    pollfd readable{socket, POLLIN, 0};
    if (deadline && TEMP_FAILURE_RETRY(poll(&readable, 1, milliseconds_until(*deadline))) != 1) {
      return false;
    }
    Control control;
    iovec part{into.data(), into.size()};
    msghdr header{nullptr, 0, &part, 1, control.bytes.data(), control.bytes.size(), 0};
    const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
    if (count <= 0) {
      return false;
    }
    take_files(header, files);
    into = into.subspan(count);
  }
  return true;
}

}  // namespace

bool send_message(int socket, Question question, std::string_view body,
                  std::span<const int> files) {
  if (body.size() > kMaxBodyBytes || files.size() > kMaxFiles) {
    return false;
  }
  const Header head{question, static_cast<uint32_t>(body.size())};
  std::string bytes(reinterpret_cast<const char*>(&head), sizeof(head));
  bytes += body;
  for (size_t sent = 0; sent < bytes.size();) {
    iovec part{&bytes[sent], bytes.size() - sent};
    msghdr header{nullptr, 0, &part, 1, nullptr, 0, 0};
    Control control;
    if (sent == 0 && !files.empty()) {
      const cmsghdr rights{CMSG_LEN(files.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(control.bytes.data(), &rights, sizeof(rights));
      std::memcpy(&control.bytes[CMSG_LEN(0)], files.data(), files.size_bytes());
      header.msg_control = control.bytes.data();
      header.msg_controllen = CMSG_SPACE(files.size_bytes());
    }
    const ssize_t count = TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
    if (count < 0) {
      return false;
    }
    sent += count;
  }
  return true;
}

std::optional<Message> receive_message(int socket, std::optional<Nanos> deadline) {
  Message message;
  Header head{};
  if (!receive_all(socket, {reinterpret_cast<char*>(&head), sizeof(head)}, deadline,
                   message.files) ||
      head.body_bytes > kMaxBodyBytes) {
    return std::nullopt;
  }
  message.question = head.question;
  message.body.resize(head.body_bytes);
  if (!receive_all(socket, message.body, deadline, message.files)) {
    return std::nullopt;
  }
  return message;
}

}  // namespace phaseprof
