// Converts between libmicrohttpd's requests and responses and ours.
#pragma once

#include "service/http_message.h"

struct MHD_Connection;

namespace phaseprof {

HttpRequest read_request(MHD_Connection* connection, const char* path);

bool accepts_gzip(MHD_Connection* connection);

// Compresses the body if it is long plain text.
void compress_text(HttpResponse& response);

// Returns whether the library took it. The connection is closed once it has been sent.
bool queue_response(MHD_Connection* connection, HttpResponse response);

}  // namespace phaseprof
