#include "core/log.hpp"

#include "core/text.hpp"

#include <cstdio>
#include <mutex>

namespace gemmsmith::core {
namespace {

struct Sink {
  std::mutex mutex;
  gemmsmith_log_handler handler = nullptr;
  void* user = nullptr;
};

constinit Sink sink;

bool environment_asks_for(gemmsmith_log_level level) {
  const std::string setting = lower_case(environment("GEMMSMITH_LOG").value_or("off"));
  if (setting == "off" || setting == "0") return false;
  return level == GEMMSMITH_LOG_WARNING || !setting.starts_with("warn");
}

void log(gemmsmith_log_level level, const std::string& message) {
  const std::scoped_lock lock(sink.mutex);
  if (sink.handler != nullptr) {
    sink.handler(level, message.c_str(), sink.user);
  } else if (environment_asks_for(level)) {
    const char* const kind = level == GEMMSMITH_LOG_WARNING ? "warning: " : "";
    std::fprintf(stderr, "gemmsmith: %s%s\n", kind, message.c_str());
  }
}

} // namespace

void set_log_handler(gemmsmith_log_handler handler, void* user) {
  const std::scoped_lock lock(sink.mutex);
  sink.handler = handler;
  sink.user = user;
}

void log_warning(const std::string& message) { log(GEMMSMITH_LOG_WARNING, message); }

void log_info(const std::string& message) { log(GEMMSMITH_LOG_INFO, message); }

} // namespace gemmsmith::core
