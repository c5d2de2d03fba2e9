// `gemmsmith report`: one file that tells us how a device behaves. Each stage is a process of its
// own, so that a driver that crashes or hangs in one leaves its last words and the other stages.
#include "cli/commands.hpp"
#include "cli/db.hpp"
#include "cli/report_page.hpp"
#include "cli/temporary_folder.hpp"
#include "core/atomic_file.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "io/child_process.hpp"
#include "io/option_text.hpp"
#include "runtime/devices.hpp"
#include "tune/interrupt.hpp"

#include <sys/utsname.h>

#include <fmt/ranges.h>

#include <cstdio>

namespace gemmsmith::cli {
namespace {

namespace fs = std::filesystem;
using io::Seconds;
using Arguments = std::vector<std::string>;

/// Of a stage's messages, the end is kept.
constexpr std::size_t longest_log = std::size_t{256} << 10U;

std::string describe(const io::Ending& ending) {
  if (ending.signal != 0) return fmt::format("died of signal {}", ending.signal);
  return ending.exit_status == 0 ? "done" : fmt::format("exited with {}", ending.exit_status);
}

class Dossier {
 public:
  Dossier(fs::path path, const core::DeviceTraits& device, Seconds patience)
      : path_(std::move(path)), patience_(patience) {
    utsname system{};
    ::uname(&system);
    data_ = {{"version", gemmsmith_version()},
             {"system", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
             {"device", device.name},
             {"device_info", to_json(device)},
             {"stages", Json::array()},
             {"check", nullptr},
             {"bench", nullptr},
             {"tune", nullptr},
             {"store", nullptr}};
    save();
  }

  /// Runs this program with `arguments`, keeps the JSON that it prints under `key`, and saves the
  /// file. False if it printed none.
  bool add(const char* key, const Arguments& arguments) {
    tell(fmt::format("running gemmsmith {}", fmt::join(arguments, " ")));
    std::string log, ending;
    try {
      const io::Transcript transcript = run(arguments, log);
      ending = describe(transcript.ending);
      if (!transcript.output.empty() && transcript.ending.signal == 0)
        data_[key] = core::parse_json(transcript.output, {.members = 4096});
    } catch (const Error& error) {
      ending = error.what();
    } catch (const tune::Interrupted&) {
      ending = "interrupted";
      is_interrupted_ = true;
    }
    if (ending != "done") tell(fmt::format("{}: {}", key, ending));
    is_whole_ = is_whole_ && ending == "done";
    log.erase(0, log.size() - std::min(log.size(), longest_log));
    data_["stages"].push_back({{"arguments", arguments}, {"ending", ending}, {"log", log}});
    save();
    return !data_[key].is_null();
  }

  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] bool is_interrupted() const { return is_interrupted_; }
  [[nodiscard]] const Json& data() const { return data_; }

 private:
  io::Transcript run(Arguments command, std::string& log) const {
    command.insert(command.begin(), io::own_program());
    core::Stopwatch silence;
    return io::run_to_end(std::move(command), "", [&](std::string_view news) {
      std::fwrite(news.data(), 1, news.size(), stderr);
      log += news;
      if (!news.empty()) silence = {};
      if (!is_interrupted_) tune::throw_if_interrupted();
      if (silence.seconds() > patience_.count())
        core::fail(Status::device_error, "hung, with no word for {:g} s", patience_.count());
    });
  }

  void save() const { core::write_file(path_, report_page(data_)); }

  fs::path path_;
  Seconds patience_;
  Json data_;
  bool is_whole_ = true, is_interrupted_ = false;
};

} // namespace

int write_report(const CommonOptions& common, const ReportOptions& options) {
  // A slip in the options must not wait for the stage that reads them.
  for (const std::string& shape : options.shapes) core::parse_shape(shape);
  io::parse_duration("--time", options.time);
  const Seconds patience = io::parse_duration("--patience", options.patience);
  check_destination(options.output);
  const std::size_t index = runtime::find_device(common.device);

  const auto command = [&](Arguments words, bool takes_shapes) {
    words.insert(words.end(), {"--json", "--device", std::to_string(index)});
    if (takes_shapes) words.insert(words.end(), options.shapes.begin(), options.shapes.end());
    return words;
  };
  const TemporaryFolder unwanted_page;
  const auto bench = [&](const std::string& peers) {
    return command({"bench", "--peers", peers, "--report", unwanted_page.path().string()}, true);
  };
  const std::string peers = fmt::format("{}", fmt::join(options.peers, ","));

  Dossier dossier(options.output, runtime::all_devices().at(index).traits, patience);
  tune::catch_interrupts();
  dossier.add("check", command({"check"}, false));
  // It may have been a peer that brought the process down.
  if (!dossier.is_interrupted() && !dossier.add("bench", bench(peers)) && peers != "none" &&
      !dossier.is_interrupted()) {
    dossier.add("bench", bench("none"));
  }
  if (!dossier.is_interrupted())
    dossier.add("tune", command({"tune", "--time", options.time}, true));
  dossier.add("store", {"db", "export"});
  tune::release_interrupts();

  tell(fmt::format("the report is in {}; please send it to us{}", options.output,
                   dossier.is_whole() ? "" : ", above all since a stage did not end well"));
  if (common.json) print_json(dossier.data());
  return dossier.is_whole() ? exit_done : exit_failed;
}

} // namespace gemmsmith::cli
