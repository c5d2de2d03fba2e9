// What the benchmark needs of a library, ours or a peer.
#pragma once

#include "gemmsmith/view.hpp"
#include "tune/reference.hpp"

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace gemmsmith::bench {

using core::Index;

/// More than the last-level cache of the devices that we know.
inline constexpr Index rotated_bytes = Index{128} << 20;

/// How many copies of something of this size it takes to fill that, within reason.
constexpr int copies_for(Index bytes) {
  return static_cast<int>(std::min<Index>(core::ceil_div(rotated_bytes, bytes), 256));
}

class WeightStore;

/// Operands are held in several copies that calls take in turn, so that no cache holds them.
struct Rotation {
  const tune::Workload* workload = nullptr;
  const tune::Reference* reference = nullptr; ///< for the bare product
  WeightStore* weights = nullptr;
  int copies = 1;
  /// Instead, each call starts from the workload's own A and B, and ends with C in host memory.
  bool is_from_host = false;
};

/// Memory where a library wants its operands.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  /// A host pointer, a cl_mem or a CUDA pointer.
  [[nodiscard]] virtual void* handle() = 0;
  virtual void write(std::size_t offset, std::span<const std::byte> from) = 0;
  virtual void read(std::size_t offset, std::span<std::byte> to) const = 0;
};

/// One device's part in a call on host operands.
struct DeviceUse {
  std::string name;
  double share = 0;
  Index peak_bytes = 0; ///< of its pool
};

struct SelfReport {
  Precision precision = Precision::f32;
  Algorithm algorithm = Algorithm::classical;
  std::optional<double> error_estimate;
  std::optional<double> weights_error{}; ///< of a compressed B
  std::vector<DeviceUse> devices{};
};

/// One library, loaded with one workload.
class Contender {
 public:
  using Allocate = std::function<std::unique_ptr<Storage>(std::size_t bytes)>;

  /// Without `allocate`, which only calls from the host may lack, it works on their memory itself.
  Contender(const Rotation& rotation, const Allocate& allocate);
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  virtual ~Contender() = default;

  /// What it runs, once it has run.
  [[nodiscard]] virtual std::string plan() const = 0;

  /// What it says of its latest result, if it says anything.
  [[nodiscard]] virtual std::optional<SelfReport> report() const { return std::nullopt; }

  /// Queues `calls` calls and waits for them. One from the host ends before the next begins.
  void run(int calls);

  /// Spoils every copy of the result, so that only later calls can pass judge().
  void forget_results();

  /// Of every result since forget_results().
  [[nodiscard]] tune::Verdict judge(Accuracy accuracy = Accuracy::full);

  /// Of one call, which spares spoiling and reading the other copies.
  [[nodiscard]] tune::Verdict run_and_judge(Accuracy accuracy);

 protected:
  /// One copy of an operand.
  struct Place {
    void* handle;       ///< its storage's
    std::size_t offset; ///< in elements
  };

  [[nodiscard]] const tune::Workload& workload() const { return *rotation_.workload; }

  /// Of A, B and C.
  [[nodiscard]] std::array<Place, 3> places_of(std::size_t copy) const;

  /// The operand of the whole batch, given that of its first product.
  [[nodiscard]] View batch_from(const View& first) const;

  /// Of one call, measured briefly, for a library to choose among its ways.
  double trial_seconds();

  /// What its results must match.
  [[nodiscard]] virtual const tune::Reference& reference() const { return *rotation_.reference; }

  /// As in tune::Reference::judge.
  [[nodiscard]] virtual double error_growth() const { return 1; }

  virtual void begin_run() {}
  virtual void enqueue(Place a, Place b, Place c) = 0;
  virtual void finish() = 0;

 private:
  void call_from_host();
  void spoil(int copies);

  Rotation rotation_;
  std::unique_ptr<Storage> a_, b_, c_;
  std::size_t calls_ = 0;
  tune::RawBytes result_; ///< kept, since fresh pages would cost each verdict more than its sums
};

/// A library that is present on this machine.
class Library {
 public:
  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  virtual ~Library() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// What its results are held to.
  [[nodiscard]] virtual Accuracy accuracy() const { return Accuracy::full; }

  [[nodiscard]] virtual tune::Variant variant() const { return {}; }

  /// Which kind of rotation it must be given.
  [[nodiscard]] virtual bool is_from_host() const { return false; }

  virtual std::unique_ptr<Contender> load(const Rotation& rotation) = 0;
};

using Libraries = std::vector<std::unique_ptr<Library>>;

} // namespace gemmsmith::bench
