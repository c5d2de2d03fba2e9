// Keeps this process's record, if `gemmsmith run` has asked for one. It takes no lock.
#pragma once

#include "adapters/blas/cost_model.hpp"
#include "adapters/blas/record.hpp"

#include <string_view>

namespace gemmsmith::blas {

class Recorder {
 public:
  explicit Recorder(std::optional<std::uint16_t> local_rank);

  /// Null if no record is kept.
  record::Row* row_for(const Gemm& gemm, Place place) {
    if (file_ == nullptr) return nullptr;
    return &row_in(place == Place::host ? file_->on_host : file_->on_device, gemm);
  }

  void note_device(std::string_view name);

  /// It is also printed, if GEMMSMITH_LOG asks for warnings.
  void warn(std::string_view message);

 private:
  static record::Row& row_in(record::Table& table, const Gemm& gemm);

  record::File* file_ = nullptr;
};

/// Gives the number of calls that this one's time should stand for, which may be zero: reading the
/// clock costs more than a tiny call.
int count_call(record::Row& row, const Gemm& gemm);

void add_time(record::Row& row, double seconds);

} // namespace gemmsmith::blas
