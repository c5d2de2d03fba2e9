#include "tune/worker_protocol.hpp"

#include "core/json.hpp"

namespace gemmsmith::tune {

using core::Json;

std::string line_of(const Request& request) {
  return core::text_of({{"task", request.task},
                        {"subject", store::subject_text(request.subject)},
                        {"plans", request.plans},
                        {"samples", request.effort.samples},
                        {"sample_seconds", request.effort.sample_seconds},
                        {"hopeless_seconds", request.effort.hopeless_seconds},
                        {"check", request.check}});
}

Request read_request(const std::string& line) {
  const Json json = Json::parse(line);
  return {.task = json.at("task"),
          .subject = store::read_subject(json.at("subject").get<std::string>()),
          .plans = json.at("plans"),
          .effort = {.samples = json.at("samples"),
                     .sample_seconds = json.at("sample_seconds"),
                     .hopeless_seconds = json.at("hopeless_seconds")},
          .check = json.at("check")};
}

std::string line_of(const Answer& answer) {
  return core::text_of({{"outcome", answer.finding.outcome},
                        {"seconds", answer.finding.seconds},
                        {"note", answer.finding.note},
                        {"rounds", answer.rounds}});
}

Answer read_answer(const std::string& line) {
  const Json json = Json::parse(line);
  const Finding finding{
      .outcome = json.at("outcome"), .seconds = json.at("seconds"), .note = json.at("note")};
  return {.finding = finding, .rounds = json.at("rounds")};
}

} // namespace gemmsmith::tune
