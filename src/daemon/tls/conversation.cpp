#include "daemon/tls/conversation.h"

#include <fmt/core.h>

#include <cstdlib>
#include <utility>

namespace tranche::daemon::tls {
namespace {

/// The most that the headers may take, or the framing between two pieces of a body.
constexpr std::size_t kMaxFramingBytes = 32 << 10;
/// Larger bodies share a budget, so that many at once cannot exhaust the memory.
constexpr std::size_t kSmallBodyBytes = 64 << 10;
constexpr std::size_t kFullBodiesAtOnce = 4;

/// A body that counts against the site's budget for as long as it lives.
class Body {
 public:
  explicit Body(Site& site) : site_(site) {}
  Body(const Body&) = delete;
  ~Body() { site_.largeBodyBytes -= charged_; }

  /// False if the budget is spent.
  bool append(std::string_view piece) {
    text_ += piece;
    if (text_.size() <= kSmallBodyBytes) return true;
    const std::size_t more = text_.size() - std::exchange(charged_, text_.size());
    return (site_.largeBodyBytes += more) <= kFullBodiesAtOnce * site_.options.maxBodyBytes;
  }

  const std::string& text() const { return text_; }

 private:
  Site& site_;
  std::string text_;
  std::size_t charged_ = 0;
};

void fill(httplib::Response& response, Reply reply) {
  response.status = reply.status;
  response.set_header("Content-Type", reply.contentType);
  response.body = std::move(reply.body);
}

}  // namespace

Conversation::Conversation(Connection& connection, Site& site)
    : connection_(connection), site_(site) {
  using httplib::Request;
  using httplib::Response;
  set_pre_routing_handler([this](const Request& request, Response& response) {
    std::optional<Reply> refusal = refusalOf(request);
    if (!refusal) return HandlerResponse::Unhandled;
    fill(response, std::move(*refusal));
    return HandlerResponse::Handled;
  });
  Post(".*", [this](const Request& request, Response& response,
                    const httplib::ContentReader& read) { fill(response, answer(request, read)); });
  set_post_routing_handler([this](const Request&, Response& response) {
    closing_ = closing_ || !readWhole_ || site_.draining;
    response.headers.erase("Keep-Alive");
    response.headers.erase("Connection");
    if (closing_) response.set_header("Connection", "close");
    connection_.setTimeout(site_.options.timeout);
  });
}

bool Conversation::answerOne() {
  readWhole_ = false;
  connection_.setTimeout(site_.options.timeout);
  connection_.setAllowance(kMaxFramingBytes);
  const auto prepare = [](httplib::Request& asked) {
    // Compressing a reply takes longer than sending it.
    asked.headers.erase("Accept-Encoding");
    asked.ranges.clear();
  };
  const auto process = [&](auto& stream) {
    if constexpr (requires { this->process_request(stream, false, closing_, prepare); }) {
      return process_request(stream, false, closing_, prepare);
    } else {  // Debian 13's httplib also takes the two ends' addresses, which no handler reads.
      return process_request(stream, "", 0, "", 0, false, closing_, prepare);
    }
  };
  if (!process(connection_) || !connection_.flush()) return false;
  if (!readWhole_) connection_.linger();
  return !closing_;
}

std::optional<Reply> Conversation::refusalOf(const httplib::Request& request) const {
  if (!site_.handlers.contains(request.path)) return Reply{404, "there is no such path\n"};
  if (request.method != "POST") return Reply{405, "only POST is served\n"};
  if (request.has_header("Content-Encoding") || request.is_multipart_form_data()) {
    return refuse(request, 415, "the body must be neither compressed nor a form");
  }
  if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
    return refuse(request, 411, "the request does not say how long its body is");
  }
  const std::string length = request.get_header_value("Content-Length");
  if (std::strtoull(length.c_str(), nullptr, 10) > site_.options.maxBodyBytes) {
    return tooLong(request);
  }
  return std::nullopt;
}

Reply Conversation::answer(const httplib::Request& request, const httplib::ContentReader& read) {
  Body body(site_);
  std::optional<Reply> refusal;
  readWhole_ = read([&](const char* bytes, std::size_t size) {
    connection_.setAllowance(kMaxFramingBytes);
    if (body.text().size() + size > site_.options.maxBodyBytes) {
      refusal = tooLong(request);
    } else if (!body.append({bytes, size})) {
      refusal = refuse(request, 503, "too many large requests are arriving at once");
    }
    return !refusal;
  });
  if (refusal) return *refusal;
  if (!readWhole_) return refuse(request, 400, "the body is cut short, malformed or too slow");
  return site_.handlers.at(request.path)(body.text());
}

Reply Conversation::tooLong(const httplib::Request& request) const {
  const std::size_t limit = site_.options.maxBodyBytes;
  return refuse(request, 413, fmt::format("the body is longer than the limit of {} bytes", limit));
}

Reply Conversation::refuse(const httplib::Request& request, int status,
                           const std::string& why) const {
  if (site_.options.onRefused) site_.options.onRefused(request.path);
  return {status, why + '\n'};
}

}  // namespace tranche::daemon::tls
